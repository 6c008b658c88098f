"""The state that all measurements of a run share."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .model import BenchError
from .processes import ChildProcess, capture_output, start_process


@dataclass(frozen=True)
class CpuAssignment:
    """The CPU of the server and of the client. None disables pinning."""

    server: int | None = None
    client: int | None = None

    @staticmethod
    def assign_separate_cpus() -> "CpuAssignment":
        usable = sorted(os.sched_getaffinity(0))
        if len(usable) < 2:
            raise BenchError("the benchmarks need two CPUs")
        return CpuAssignment(server=usable[-1], client=usable[0])


@dataclass
class Context:
    programs: Mapping[str, Path]
    directory: Path  # Temporary.
    seconds: float  # The length of a measured window.

    def start(
        self, program: str, flags: Sequence[str], cpu: int | None, pass_fds: Sequence[int] = ()
    ) -> AbstractContextManager[ChildProcess]:
        timeout_seconds = 60 + 10 * self.seconds
        return start_process([str(self.programs[program]), *flags], cpu, timeout_seconds, pass_fds)

    @cached_property
    def certificate_flags(self) -> list[str]:
        """A server's flags for a self-signed P-256 certificate, created on first use."""
        cert, key = str(self.directory / "cert.pem"), str(self.directory / "key.pem")
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
        openssl = self.programs["openssl"]
        capture_output([openssl, *request.split(), "-out", cert, "-keyout", key], quiet=True)
        return ["--cert", cert, "--key", key]

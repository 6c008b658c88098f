"""Starts, reads, measures and terminates child processes."""

import os
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from .model import BenchError


class ChildProcess:
    """A running process, with pipes to its input and output."""

    def __init__(self, process: "subprocess.Popen[str]", name: str) -> None:
        assert process.stdin and process.stdout
        self._process = process
        self._input = process.stdin
        self._output: IO[str] = process.stdout
        self._name = name
        self.pid = process.pid

    def wait_for_line(self, text: str) -> str:
        """Returns the next line of output that contains `text`."""
        for line in self._output:
            if text in line:
                return line
        raise self._make_exit_error()

    def send_newline(self) -> None:
        print(file=self._input, flush=True)

    def finish(self) -> str:
        """Waits for a successful exit, and returns the rest of the output."""
        output = self._output.read()
        if self._process.wait() != 0:
            raise self._make_exit_error()
        return output

    def _make_exit_error(self) -> BenchError:
        return BenchError(f"{self._name} exited with status {self._process.wait()}")


@contextmanager
def start_process(
    command: Sequence[str], cpu: int | None, timeout_seconds: float, pass_fds: Sequence[int] = ()
) -> Iterator[ChildProcess]:
    """Runs `command`, on one CPU if given, and kills it on timeout or on exit from the block."""
    pin = [] if cpu is None else ["taskset", "--cpu-list", str(cpu)]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [*pin, *command], stdin=pipe, stdout=pipe, text=True, pass_fds=pass_fds
    ) as process:
        watchdog = threading.Timer(timeout_seconds, process.kill)
        watchdog.start()
        try:
            yield ChildProcess(process, Path(command[0]).name)
        finally:
            watchdog.cancel()
            process.kill()


def capture_output(command: Sequence[str | Path], *, quiet: bool = False) -> str:
    """Runs `command` and returns its stdout. If `quiet`, stderr is shown only on failure."""
    stderr = subprocess.PIPE if quiet else None
    completed = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=stderr, text=True, check=False
    )
    if completed.returncode != 0:
        raise BenchError(f"{Path(command[0]).name} failed\n{completed.stderr or ''}".strip())
    return completed.stdout


@dataclass(frozen=True)
class Usage:
    cpu_ns: int
    resident_bytes: int

    def __sub__(self, earlier: "Usage") -> "Usage":
        return Usage(self.cpu_ns - earlier.cpu_ns, self.resident_bytes - earlier.resident_bytes)


def read_usage(process: ChildProcess) -> Usage:
    """Returns the user and system CPU time of all threads, and the resident memory."""
    cpu_clock = (~process.pid << 3) | 2  # What clock_getcpuclockid(3) returns on Linux.
    resident_pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return Usage(time.clock_gettime_ns(cpu_clock), resident_pages * os.sysconf("SC_PAGESIZE"))

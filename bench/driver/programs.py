"""Finds or builds the programs that a run needs."""

import os
import shutil
import subprocess
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from .model import BenchError
from .processes import capture_output

ROOT = Path(__file__).resolve().parents[2]

DEBIAN_PACKAGES = {"redis-benchmark": "redis-tools"}

ASIO_BUILD_FILE = """\
cc_library(
    name = "asio",
    hdrs = ["include/asio.hpp"] + glob(["include/asio/**"]),
    includes = ["include"],
    visibility = ["//visibility:public"],
)
"""

EXCLUSION_HINT = "Omit its cases, or select other implementations (see --help)."


@dataclass(frozen=True)
class Bazel:
    output_base: Path | None
    build_flags: Sequence[str]

    def command(self, *arguments: str) -> list[str]:
        startup = [f"--output_base={self.output_base.resolve()}"] if self.output_base else []
        return [str(ROOT / "bazelw"), *startup, *arguments]


def resolve_programs(programs: Collection[str], bazel: Bazel, directory: Path) -> dict[str, Path]:
    """Maps Bazel labels and names of installed programs to executables."""
    labels = sorted(program for program in programs if program.startswith("//"))
    installed = {name: _find_installed(name) for name in programs if name not in labels}
    return installed | (_build(labels, bazel, directory) if labels else {})


def _find_installed(name: str) -> Path:
    # Debian keeps haproxy in /usr/sbin, which is not on a user's PATH.
    path = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
    if path is None:
        package = DEBIAN_PACKAGES.get(name, name)
        raise BenchError(f"{name} is not installed (Debian package {package}). {EXCLUSION_HINT}")
    return Path(path)


def _build(labels: Sequence[str], bazel: Bazel, directory: Path) -> dict[str, Path]:
    _require_targets(labels, bazel)
    flags = list(bazel.build_flags)
    if any(label.startswith("//bench/asio:") for label in labels):
        flags.append(f"--override_repository=asio={_create_asio_repository()}")
    capture_output(bazel.command("build", *flags, *labels))
    built = Path(capture_output(bazel.command("info", *flags, "bazel-bin"), quiet=True).strip())

    # Copies, so that another build in this checkout cannot change an implementation during the run.
    copies = {}
    for label in labels:
        relative = label.removeprefix("//").replace(":", "/")
        copies[label] = directory / relative
        copies[label].parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(built / relative, copies[label])
    return copies


def _require_targets(labels: Sequence[str], bazel: Bazel) -> None:
    query = bazel.command("query", "--keep_going", " + ".join(labels))
    # Status 3 is a partial result. With any other failure the build will show the reason.
    query_result = subprocess.run(query, capture_output=True, text=True, check=False)
    missing = [label for label in labels if label not in query_result.stdout.split()]
    if query_result.returncode == 3 and missing:
        raise BenchError(f"Bazel cannot load {', '.join(missing)}. {EXCLUSION_HINT}")


def _create_asio_repository() -> Path:
    """Wraps the headers of conda-forge's Asio as a Bazel repository, beside their environment."""
    prefix = Path(capture_output([ROOT / "tools/conda_env", "asio"]).strip())
    repository = prefix.with_name("asio-repository")
    repository.mkdir(exist_ok=True)
    (repository / "WORKSPACE").touch()
    (repository / "BUILD").write_text(ASIO_BUILD_FILE)
    if not (repository / "include").is_symlink():
        (repository / "include").symlink_to(prefix / "include")
    return repository

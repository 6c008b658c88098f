"""A user's project in a directory outside the checkout, and the assertions that all tests share."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
import unittest
from collections.abc import Sequence
from pathlib import Path

TEST_DIRECTORY = Path(__file__).resolve().parent
ROOT = TEST_DIRECTORY.parent.parent
TIMEOUT_SECONDS = 60
COMMAND_TIMEOUT_SECONDS = 1200
# Without this flag the linker drops an unused library, which would hide a needless dependency.
NO_AS_NEEDED = "-Wl,--no-as-needed"
MISCOMPILED_SOURCE = """
#include <evco/runtime/task/task.h>
evco::Task<bool> check_both(bool a, evco::Task<bool> b) { co_return a && co_await std::move(b); }
"""

Command = Sequence[str | Path]
CommandResult = subprocess.CompletedProcess[str]


def try_command(command: Command, directory: Path, **variables: object) -> CommandResult:
    """Runs `command` with additional environment variables, and captures its output."""
    return subprocess.run(
        command,
        cwd=directory,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
        timeout=COMMAND_TIMEOUT_SECONDS,
        check=False,
    )


def run_command(command: Command, directory: Path = ROOT, **variables: object) -> str:
    """Like `try_command`, but requires success and returns the standard output."""
    result = try_command(command, directory, **variables)
    if result.returncode != 0:
        raise AssertionError(f"{command} failed:\n{result.stdout}{result.stderr}")
    return result.stdout.strip()


GCC, GXX, CLANGXX, CMAKE = (
    Path(run_command([ROOT / "tools/find_tool", name]))
    for name in ("gcc", "g++", "clang++", "cmake")
)
# The documented commands find these tools through the environment.
os.environ["PATH"] = os.pathsep.join([str(GXX.parent), str(CMAKE.parent), os.environ["PATH"]])
os.environ |= {"CC": str(GCC), "CXX": str(GXX)}
os.environ.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(len(os.sched_getaffinity(0))))


def replace_text(file: Path, old: str, new: str) -> None:
    text = file.read_text()
    if old not in text:
        raise AssertionError(f"{file} does not contain {old}")
    file.write_text(text.replace(old, new))


def append_text(file: Path, text: str) -> None:
    file.write_text(file.read_text() + text)


def get_released_version() -> str:
    """Returns the changelog's latest version, which version.h and the packages must match."""
    changelog = (ROOT / "CHANGELOG.md").read_text()
    return str(re.findall(r"^## (\d\S*)", changelog, re.MULTILINE)[0])


def copy_working_tree(destination: Path) -> None:
    """Copies the files that git does not ignore, committed or not."""
    listing = run_command(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"])
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, destination / name)


def create_git_remote(repository: Path, manifest: Path) -> None:
    """Commits the working tree to a new `repository`, and names that commit in `manifest`."""
    copy_working_tree(repository)
    git = ["git", "-c", "user.name=evco", "-c", "user.email=evco@localhost"]
    run_command([*git, "init"], repository)
    run_command([*git, "add", "--all"], repository)
    run_command([*git, "commit", "--no-gpg-sign", "--no-verify", "--message=evco"], repository)
    replace_text(manifest, "EVCO_COMMIT", run_command([*git, "rev-parse", "HEAD"], repository))
    replace_text(manifest, "EVCO_URL", repository.as_uri())


def wait_for_listening_port(process: subprocess.Popen[str]) -> int:
    """Reads the port from /proc, because the README's server does not print it."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(FileNotFoundError):
            descriptors = {os.readlink(link) for link in Path(f"/proc/{process.pid}/fd").iterdir()}
            for row in map(str.split, Path("/proc/net/tcp").read_text().splitlines()[1:]):
                if row[3] == "0A" and f"socket:[{row[9]}]" in descriptors:
                    return int(row[1].split(":")[1], 16)
        time.sleep(0.01)
    process.kill()
    raise AssertionError(f"{process.args!r} did not listen: {process.communicate()[1]}")


class ProjectTest(unittest.TestCase):
    temporary_directory: Path

    @classmethod
    def setUpClass(cls) -> None:
        directory = cls.enterClassContext(tempfile.TemporaryDirectory(prefix="evco-"))
        cls.temporary_directory = Path(directory)

    @classmethod
    def create_project(cls, *templates: str) -> Path:
        """Copies the files that docs/installing.md shows, and the README's server on any port."""
        directory = Path(tempfile.mkdtemp(dir=cls.temporary_directory))
        for template in templates:
            shutil.copytree(ROOT / "packaging/consumers" / template, directory, dirs_exist_ok=True)
        for name in ("smoke.cc", "plugin.cc"):
            shutil.copy(TEST_DIRECTORY / name, directory)
        shutil.copy(ROOT / "docs/samples/readme_echo.cc", directory / "echo.cc")
        replace_text(directory / "echo.cc", '"127.0.0.1:7000"', '"127.0.0.1:0"')
        # plugin.cc calls this function, which unlike main needs a return statement.
        server = (directory / "echo.cc").read_text().replace("int main(", "int run_echo_server(")
        (directory / "echo_function.cc").write_text(server.rstrip("}\n") + "\n  return 0;\n}\n")
        return directory

    def assert_echoes(self, *command: Path) -> None:
        message = bytes(range(256)) * 16
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                address = ("127.0.0.1", wait_for_listening_port(server))
                for _ in range(4):
                    with socket.create_connection(address, TIMEOUT_SECONDS) as client:
                        client.sendall(message)
                        client.shutdown(socket.SHUT_WR)
                        with client.makefile("rb") as response:
                            self.assertEqual(response.read(), message)
                self.assertIsNone(server.poll())
            finally:
                server.kill()
            self.assertEqual(server.communicate()[1], "")

    def assert_plugin_echoes(self, plugin: Path) -> None:
        host = self.temporary_directory / "plugin_host"
        run_command([GCC, TEST_DIRECTORY / "plugin_host.c", "-o", host])
        self.assert_echoes(host, plugin)

    def assert_smoke_test_passes(self, program: Path) -> None:
        result = try_command([program], self.temporary_directory)
        outcome = (result.returncode, result.stdout.strip(), result.stderr)
        self.assertEqual(outcome, (0, get_released_version(), ""), result.stderr)

    def assert_no_openssl(self, program: Path) -> None:
        """`program` must be linked with NO_AS_NEEDED."""
        dynamic_section = run_command(["readelf", "--dynamic", program])
        self.assertIn("libev.so", dynamic_section)
        self.assertNotRegex(dynamic_section, "libssl|libcrypto")

    def assert_one_compiler_error(self, result: CommandResult, expected_text: str) -> None:
        output = result.stdout + result.stderr
        errors = re.findall(r"^\S+:\d+:\d+: (?:fatal )?error: .*", output, re.MULTILINE)
        self.assertNotEqual(result.returncode, 0)
        self.assertEqual(len(errors), 1, output)
        self.assertIn(expected_text, errors[0])

    def assert_one_cmake_error(self, result: CommandResult, expected_text: str) -> None:
        self.assertNotEqual(result.returncode, 0)
        self.assertEqual(result.stderr.count("CMake Error"), 1, result.stderr)
        self.assertIn(expected_text, " ".join(result.stderr.split()))

#!/usr/bin/env python3
"""Tests static_checks/run on wrong.cpp and right.cpp. Requires g++ and clang-tidy 22."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

TEST_DIRECTORY = Path(__file__).resolve().parent
ROOT = TEST_DIRECTORY.parent.parent
RUNNER = ROOT / "static_checks/run"

# File name, line number and check name.
Finding = tuple[str, int, str]


def parse_findings(output: str) -> set[Finding]:
    pattern = r"([^/\s]+):(\d+):\d+: error: .*\[custom-evco-([a-z-]+)"
    return {(name, int(line), check) for name, line, check in re.findall(pattern, output)}


def read_expected_findings(source: Path) -> set[Finding]:
    return {
        (source.name, line_number, match[1])
        for line_number, line in enumerate(source.read_text().splitlines(), 1)
        if (match := re.search(r"// finding: ([a-z-]+)$", line))
    }


class StaticChecksTest(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.directory / "evco").symlink_to(ROOT)
        self.stamp_file = self.directory / "stamp"

    def run_checks(
        self, source: Path, *flags: str, clang_tidy: str | None = None
    ) -> subprocess.CompletedProcess[str]:
        command = [str(RUNNER), f"--stamp={self.stamp_file}", "g++", "-std=c++23", *flags]
        return subprocess.run(
            [*command, "-I", self.directory, "-c", source],
            env=os.environ | ({"EVCO_CLANG_TIDY": clang_tidy} if clang_tidy else {}),
            capture_output=True,
            text=True,
            check=False,
        )

    def test_wrong_program_has_exactly_the_marked_findings(self) -> None:
        source = TEST_DIRECTORY / "wrong.cpp"
        result = self.run_checks(source)
        self.assertNotIn("clang-diagnostic-error", result.stderr)
        self.assertEqual(parse_findings(result.stderr), read_expected_findings(source))
        self.assertEqual(result.returncode, 1)
        self.assertFalse(self.stamp_file.exists())

    def test_wrong_program_covers_every_check(self) -> None:
        config = (ROOT / "static_checks/checks.yaml").read_text()
        covered = {check for _, _, check in read_expected_findings(TEST_DIRECTORY / "wrong.cpp")}
        self.assertEqual(covered, set(re.findall(r"- Name: evco-(\S+)", config)))

    def test_right_program_with_gcc_only_flags_has_no_finding(self) -> None:
        gcc_flags = ["-fconcepts-diagnostics-depth=2", "-Werror", "-Wduplicated-cond"]
        result = self.run_checks(TEST_DIRECTORY / "right.cpp", *gcc_flags)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertTrue(self.stamp_file.exists())

    def test_missing_clang_tidy_reports_the_package(self) -> None:
        result = self.run_checks(
            TEST_DIRECTORY / "right.cpp", clang_tidy=str(self.directory / "none")
        )
        self.assertEqual(result.returncode, 2)
        self.assertIn("apt-get install clang-tidy-22", result.stderr)
        self.assertFalse(self.stamp_file.exists())

    def test_old_clang_tidy_reports_the_minimum_version(self) -> None:
        old_clang_tidy = self.directory / "clang-tidy"
        old_clang_tidy.write_text("#!/bin/sh\necho 'LLVM version 14.0.6'\n")
        old_clang_tidy.chmod(0o755)
        result = self.run_checks(TEST_DIRECTORY / "right.cpp", clang_tidy=str(old_clang_tidy))
        self.assertEqual(result.returncode, 2)
        self.assertIn("clang-tidy 22 or later", result.stderr)


if __name__ == "__main__":
    unittest.main()

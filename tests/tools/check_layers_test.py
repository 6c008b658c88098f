"""Tests tools/check_layers on small source trees."""

import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent


def check_include(path: str, header: str) -> tuple[int, str]:
    """Returns the exit status and errors for a tree whose only file, `path`, includes `header`."""
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        shutil.copytree(ROOT / "tools", root / "tools")
        (root / path).parent.mkdir(parents=True)
        (root / path).write_text(f"#include {header}\n")
        command = root / "tools/check_layers"
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        return result.returncode, result.stderr


class CheckLayersTest(unittest.TestCase):
    def test_permitted_include_passes(self) -> None:
        for path, header in [
            ("runtime/loop/a.cc", "<evco/runtime/scheduler/detail/b.h>"),
            ("runtime/scheduler/a.cc", "<evco/runtime/waiter.h>"),
            ("runtime/loop/detail/a.cc", "<ev.h>"),
            ("net/process/a.cc", "<evco/net/server/b.h>"),
            ("net/tls/a.cc", "<evco/net/stream/b.h>"),
        ]:
            with self.subTest(path=path, header=header):
                self.assertEqual(check_include(path, header), (0, ""))

    def test_forbidden_include_fails(self) -> None:
        for path, header, expected_text in [
            ("runtime/task/a.cc", "<evco/runtime/loop/b.h>", "above layer runtime/task"),
            ("runtime/task/a.cc", "<evco/runtime/io_watcher.h>", "above layer runtime/task"),
            ("runtime/os/a.h", "<evco/runtime/runtime.h>", "above layer runtime/os"),
            ("runtime/a.h", "<evco/net/address/b.h>", "above layer runtime"),
            ("net/server/a.cc", "<evco/net/tls/tls.h>", "above layer net/server"),
            ("net/udp/a.h", "<evco/runtime/task/detail/b.h>", "internal to runtime/"),
            ("net/tls/a.cc", "<evco/runtime/detail/b.h>", "internal to runtime/"),
            ("net/socket/a.cc", "<ev.h>", "only in runtime/loop/"),
            ("runtime/detail/a.cc", "<ev.h>", "only in runtime/loop/"),
            ("runtime/task/a.cc", '"../loop/b.h"', "must be included as <evco/PATH>"),
            ("net/unlisted/a.cc", "<vector>", "must be listed in tools/layers.bzl"),
        ]:
            with self.subTest(path=path, header=header):
                status, errors = check_include(path, header)
                self.assertEqual(status, 1)
                self.assertIn(expected_text, errors)

"""evco as a dependency of a Bazel project, fetched from a git repository on this machine."""

import json
import re
from pathlib import Path

import project
from project import NO_AS_NEEDED, ROOT, Command, run_command, try_command

# Added to the documented BUILD file. "plain" is the server without the dependency on evco.
EXTRA_TARGETS = """
cc_binary(name = "smoke", srcs = ["smoke.cc"], deps = ["@evco", "@evco//net/tls"])
cc_binary(name = "plain", srcs = ["echo.cc"])
"""
WRONG_TARGET = """
cc_binary(name = "wrong", srcs = ["wrong.cc"], deps = ["@evco"])
"""
PLUGIN_TARGET = """
cc_binary(
    name = "plugin.so",
    srcs = ["echo_function.cc", "plugin.cc"],
    linkshared = True,
    deps = ["@evco"],
)
"""


class BazelProject(project.ProjectTest):
    bazel: str | Path
    template: str
    manifest: str
    directory: Path

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.directory = cls.create_project("bazel", cls.template)
        project.create_git_remote(cls.temporary_directory / "evco", cls.directory / cls.manifest)
        project.append_text(cls.directory / "BUILD", EXTRA_TARGETS)
        # Stops the server, and removes the directories that are not writable.
        cls.addClassCleanup(run_command, cls.make_command("clean", "--expunge"), cls.directory)

    @classmethod
    def make_command(cls, subcommand: str, *arguments: str) -> Command:
        output_base = f"--output_base={cls.temporary_directory}/output"
        flags = ["--experimental_repository_disable_download", f"--linkopt={NO_AS_NEEDED}"]
        return [cls.bazel, output_base, subcommand, *flags, *arguments]

    def build_target(self, name: str) -> Path:
        run_command(self.make_command("build", f"//:{name}"), self.directory)
        return self.directory / "bazel-bin" / name

    def assert_echo_server_runs_without_openssl(self) -> None:
        program = self.build_target("echo")
        self.assert_echoes(program)
        self.assert_no_openssl(program)


class Workspace(BazelProject):
    bazel = "bazel"
    template = "workspace"
    manifest = "WORKSPACE"

    def get_compile_flags(self, target: str) -> list[str]:
        """Omits include paths and file names."""
        query = self.make_command("aquery", "--output=jsonproto", f"mnemonic(CppCompile, {target})")
        arguments = json.loads(run_command(query, self.directory))["actions"][0]["arguments"]
        paths = ("-I", "-iquote", "-frandom-seed")
        return [flag for flag in arguments if flag.startswith("-") and not flag.startswith(paths)]

    def test_echo_server_runs_without_openssl(self) -> None:
        self.assert_echo_server_runs_without_openssl()

    def test_program_with_tls_runs(self) -> None:
        self.assert_smoke_test_passes(self.build_target("smoke"))

    def test_plugin_runs(self) -> None:
        project.append_text(self.directory / "BUILD", PLUGIN_TARGET)
        self.assert_plugin_echoes(self.build_target("plugin.so"))

    def test_dependency_adds_no_compile_flag(self) -> None:
        self.assertEqual(self.get_compile_flags("//:echo"), self.get_compile_flags("//:plain"))

    def test_documented_static_checks_line_reports_conditional_await(self) -> None:
        page = (ROOT / "docs/static-checks.md").read_text()
        flags = re.findall(r"^build (--aspects=.*)", page, re.MULTILINE)[0].split()
        (self.directory / "wrong.cc").write_text(project.MISCOMPILED_SOURCE + "int main() {}\n")
        project.append_text(self.directory / "BUILD", WRONG_TARGET)
        run_command(self.make_command("build", *flags, "//:echo"), self.directory)
        result = try_command(self.make_command("build", *flags, "//:wrong"), self.directory)
        self.assert_one_compiler_error(result, "evco-conditional-await")

    def test_unsupported_compiler_reports_one_error(self) -> None:
        build = self.make_command("build", "--jobs=1", "--repo_env=CC=gcc-12", "//:echo")
        self.assert_one_compiler_error(try_command(build, self.directory), "requires GCC 16")


class Bzlmod(BazelProject):
    bazel = ROOT / "tools/bazel9"
    template = "bzlmod"
    manifest = "MODULE.bazel"

    def test_echo_server_runs_without_openssl(self) -> None:
        self.assert_echo_server_runs_without_openssl()

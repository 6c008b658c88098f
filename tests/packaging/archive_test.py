"""An installed prefix, unpacked from the release archive, used from CMake and pkg-config."""

import json
import shlex
from pathlib import Path

import project
from project import CLANGXX, CMAKE, GXX, NO_AS_NEEDED, ROOT, run_command, try_command

SMOKE_TARGET = """
find_package(evco {version} EXACT REQUIRED COMPONENTS tls)
add_executable(smoke smoke.cc)
target_link_libraries(smoke PRIVATE evco::tls evco::testing)
"""


class Archive(project.ProjectTest):
    prefix: Path

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.prefix = cls.unpack_archive("dev")

    @classmethod
    def unpack_archive(cls, config: str) -> Path:
        directory = cls.temporary_directory
        run_command([ROOT / "bazelw", "build", f"--config={config}", "//packaging:archive"])
        run_command(["tar", "-xzf", ROOT / "bazel-bin/packaging/evco.tar.gz"], directory)
        return (directory / f"evco-{project.get_released_version()}").rename(directory / config)

    def query_pkg_config(self, prefix: Path, *arguments: str) -> list[str]:
        output = run_command(["pkg-config", *arguments], PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
        return shlex.split(output)

    def compile_with_clang(self, source: str, prefix: Path, *flags: str) -> Path:
        program = self.create_project() / "program"
        packages = self.query_pkg_config(prefix, "--cflags", "--libs", "evco-tls", "evco-testing")
        command: project.Command = [CLANGXX, "-std=c++20", *flags, source, *packages, "-o", program]
        run_command(command, project.TEST_DIRECTORY)
        return program

    def test_find_package_builds_programs_without_extra_flags(self) -> None:
        directory = self.create_project("cmake")
        targets = SMOKE_TARGET.format(version=project.get_released_version())
        project.append_text(directory / "CMakeLists.txt", targets)
        variables = {"LDFLAGS": NO_AS_NEEDED, "CMAKE_EXPORT_COMPILE_COMMANDS": 1}
        run_command(["sh", "-e", "build.sh"], directory, EVCO=self.prefix, **variables)
        self.assert_echoes(directory / "build/echo")
        self.assert_no_openssl(directory / "build/echo")
        self.assert_smoke_test_passes(directory / "build/smoke")
        allowed_flags = {"-isystem", "-std=gnu++20", "-pthread", "-o", "-c"}
        for entry in json.loads((directory / "build/compile_commands.json").read_text()):
            flags = {flag for flag in shlex.split(entry["command"]) if flag.startswith("-")}
            self.assertLessEqual(flags, allowed_flags)

    def test_find_package_requires_openssl_only_for_tls(self) -> None:
        directory = self.create_project("cmake")
        command: project.Command = [CMAKE, "-B", "build", "-DCMAKE_DISABLE_FIND_PACKAGE_OpenSSL=ON"]
        run_command(command, directory, CMAKE_PREFIX_PATH=self.prefix)
        project.replace_text(directory / "CMakeLists.txt", "REQUIRED", "REQUIRED COMPONENTS tls")
        self.assert_one_cmake_error(try_command(command, directory), "libssl-dev")

    def test_installed_static_checks_report_conditional_await(self) -> None:
        directory = self.create_project("cmake")
        project.append_text(directory / "CMakeLists.txt", "evco_enable_static_checks(echo)\n")
        (directory / "echo.cc").write_text(project.MISCOMPILED_SOURCE)
        result = try_command(["sh", "-e", "build.sh"], directory, EVCO=self.prefix)
        self.assert_one_compiler_error(result, "evco-conditional-await")

    def test_pkg_config_builds_echo_server(self) -> None:
        directory = self.create_project("pkg_config")
        run_command(["sh", "-e", "build.sh"], directory, EVCO=self.prefix)
        self.assert_echoes(directory / "echo")
        self.assertNotIn("-lssl", self.query_pkg_config(self.prefix, "--libs", "evco"))
        flags = self.query_pkg_config(self.prefix, "--cflags-only-other", "evco")
        self.assertEqual(flags, ["-pthread"])
        version = self.query_pkg_config(self.prefix, "--modversion", "evco")
        self.assertEqual(version, [project.get_released_version()])

    def test_address_sanitizer_works_with_uninstrumented_gcc_library(self) -> None:
        flags = ["-D_GLIBCXX_ASSERTIONS", "-fsanitize=address,undefined"]
        self.assert_smoke_test_passes(self.compile_with_clang("smoke.cc", self.prefix, *flags))
        program = self.compile_with_clang("use_after_free.cc", self.prefix, *flags)
        self.assertIn("heap-use-after-free", try_command([program], program.parent).stderr)

    def test_thread_sanitizer_works_with_instrumented_library(self) -> None:
        program = self.compile_with_clang(
            "smoke.cc", self.unpack_archive("tsan"), "-fsanitize=thread"
        )
        self.assert_smoke_test_passes(program)

    def test_incompatible_flags_report_one_error(self) -> None:
        directory = self.create_project()
        old_libgcc = Path(run_command(["g++-12", "-print-libgcc-file-name"]))
        cases: list[tuple[project.Command, str]] = [
            ([CLANGXX], "-std=c++20"),
            ([GXX, "-std=c++17"], "-std=c++20"),
            (["g++-12"], "requires GCC 16"),
            (["g++-12", "-std=c++20"], "requires GCC 16"),
            (
                ["clang++-22", "-std=c++20", f"--gcc-install-dir={old_libgcc.parent}"],
                "--gcc-install-dir",
            ),
            ([GXX, "-fno-exceptions"], "Remove -fno-exceptions"),
            ([GXX, "-D_GLIBCXX_DEBUG"], "_GLIBCXX_ASSERTIONS"),
            ([GXX, "-D_GLIBCXX_USE_CXX11_ABI=0"], "from source"),
            ([GXX, "-fsanitize=thread"], "--config=tsan"),
            ([CLANGXX, "-std=c++20", "-fsanitize=thread"], "--config=tsan"),
        ]
        flags = ["-isystem", str(self.prefix / "include"), "-fsyntax-only", "echo.cc"]
        for command, expected_text in cases:
            with self.subTest(command):
                result = try_command([*command, *flags], directory)
                self.assert_one_compiler_error(result, expected_text)

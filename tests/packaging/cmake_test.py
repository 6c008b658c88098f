"""evco built from source as part of a CMake project."""

import shlex

import project
from project import CLANGXX, CMAKE, GXX, NO_AS_NEEDED, ROOT, run_command, try_command

PLUGIN_TARGET = """
add_library(plugin MODULE echo_function.cc plugin.cc)
target_link_libraries(plugin PRIVATE evco::evco)
"""
SMOKE_TARGET = """
add_executable(smoke smoke.cc)
target_link_libraries(smoke PRIVATE evco::tls)
"""
NO_OPENSSL = "-DCMAKE_DISABLE_FIND_PACKAGE_OpenSSL=ON"


class FromSource(project.ProjectTest):
    def test_fetch_content_builds_static_program_and_plugin(self) -> None:
        directory = self.create_project("fetch_content")
        project.create_git_remote(self.temporary_directory / "evco", directory / "CMakeLists.txt")
        project.append_text(directory / "CMakeLists.txt", PLUGIN_TARGET)
        run_command([CMAKE, "-B", "build"], directory, LDFLAGS=NO_AS_NEEDED)
        run_command([CMAKE, "--build", "build"], directory)
        self.assert_echoes(directory / "build/echo")
        self.assert_no_openssl(directory / "build/echo")
        self.assert_plugin_echoes(directory / "build/libplugin.so")
        self.assertEqual([path.name for path in directory.rglob("*.a")], ["libevco.a"])

    def test_subdirectory_builds_and_installs_shared_libraries(self) -> None:
        directory = self.create_project("subdirectory")
        project.copy_working_tree(directory / "evco")
        project.append_text(directory / "CMakeLists.txt", PLUGIN_TARGET + SMOKE_TARGET)
        options = ["-DBUILD_SHARED_LIBS=ON", "-DEVCO_INSTALL=ON", "-DCMAKE_INSTALL_LIBDIR=lib"]
        run_command([CMAKE, "-B", "build", *options], directory, CXX=CLANGXX)
        run_command([CMAKE, "--build", "build"], directory)
        self.assert_plugin_echoes(directory / "build/libplugin.so")
        self.assert_smoke_test_passes(directory / "build/smoke")

        prefix = directory / "prefix"
        run_command([CMAKE, "--install", "build", "--prefix", prefix], directory)
        query = ["pkg-config", "--cflags", "--libs", "evco"]
        flags = shlex.split(run_command(query, PKG_CONFIG_PATH=prefix / "lib/pkgconfig"))
        run_command([GXX, "echo.cc", *flags, f"-Wl,-rpath,{prefix}/lib", "-o", "echo"], directory)
        self.assertIn("libevco.so", run_command(["readelf", "--dynamic", directory / "echo"]))
        self.assert_echoes(directory / "echo")

    def test_tls_without_openssl_names_the_package(self) -> None:
        directory = self.create_project("subdirectory")
        project.copy_working_tree(directory / "evco")
        project.append_text(directory / "CMakeLists.txt", SMOKE_TARGET)
        run_command([CMAKE, "-B", "build", NO_OPENSSL], directory)
        result = try_command([CMAKE, "--build", "build", "--target", "smoke"], directory)
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stdout, "error: evco::tls is unavailable.*libssl-dev")

    def test_missing_requirement_reports_one_error(self) -> None:
        no_libraries = ["-DCMAKE_FIND_ROOT_PATH=/none", "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY"]
        cases: list[tuple[project.Command, str]] = [
            (["/usr/bin/cmake"], "requires CMake 4.4"),
            ([CMAKE, "-DCMAKE_CXX_COMPILER=g++-12"], "requires GCC 16"),
            ([CMAKE, *no_libraries], "libev-dev), c-ares (Debian: libc-ares-dev"),
        ]
        for command, expected_text in cases:
            with self.subTest(command):
                result = try_command([*command, "-S", ROOT, "-B", "build"], self.create_project())
                self.assert_one_cmake_error(result, expected_text)

load("//tools:layers.bzl", "COMPONENTS")
load(":archive.bzl", "release_archive")

release_archive(
    name = "archive",
    srcs = [library + "_files" for library in COMPONENTS] + [
        "//:cmake_files",
        "//:evco_files",
        "//net:net_files",
        "//runtime:runtime_files",
        "//static_checks:checks.yaml",
        "//static_checks:run",
    ],
    out = "evco.tar.gz",
    script = "make_archive",
    # It compiles the libraries a second time.
    tags = ["manual"],
)

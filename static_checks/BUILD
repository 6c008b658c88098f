# The aspect in defs.bzl uses these files in the packages of other projects.
exports_files(
    [
        "checks.yaml",
        "run",
    ],
    visibility = ["//visibility:public"],
)

# Requires Debian's libtbb-dev.

load("//tools:defs.bzl", "evco_binary")

evco_binary(
    name = "compute_bench",
    srcs = ["compute_bench.cc"],
    linkopts = ["-ltbb"],
    tags = ["manual"],
    deps = ["//bench/common:runtime_cases"],
)

load("//tools:defs.bzl", "evco_binary")

evco_binary(
    name = "runtime_bench",
    srcs = ["runtime_bench.cc"],
    deps = [
        "//bench/common:runtime_cases",
        "//third_party:libev",
    ],
)

evco_binary(
    name = "server",
    srcs = ["server.cc"],
    deps = [
        "//bench/common:buffers",
        "//bench/common:server_main",
        "//bench/common:socket",
        "//third_party:libev",
    ],
)

evco_binary(
    name = "compute_bench",
    srcs = ["compute_bench.cc"],
    deps = ["//bench/common:runtime_cases"],
)

evco_binary(
    name = "feature_bench",
    srcs = ["feature_bench.cc"],
    deps = ["//bench/common:feature_cases"],
)

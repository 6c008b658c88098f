load("//tools:defs.bzl", "evco_binary", "evco_library")

evco_library(
    name = "loops",
    hdrs = ["loops.h"],
    deps = ["//:evco"],
)

evco_binary(
    name = "feature_bench",
    srcs = ["feature_bench.cc"],
    deps = [
        ":loops",
        "//:evco",
        "//bench/common:feature_cases",
    ],
)

evco_binary(
    name = "runtime_bench",
    srcs = ["runtime_bench.cc"],
    deps = [
        ":loops",
        "//:evco",
        "//bench/common:runtime_cases",
    ],
)

evco_binary(
    name = "server",
    srcs = ["server.cc"],
    deps = [
        "//:evco",
        "//bench/common:server_main",
        "//bench/common:work",
        "//net/tls",
    ],
)

evco_binary(
    name = "compute_bench",
    srcs = ["compute_bench.cc"],
    deps = [
        "//:evco",
        "//bench/common:runtime_cases",
    ],
)

# bench/run supplies the repository @asio with --override_repository.

load("//tools:defs.bzl", "evco_binary", "evco_library")

evco_library(
    name = "types",
    hdrs = [
        "loops.h",
        "types.h",
    ],
    # With the default of two blocks a thread, nested frames and operations fall back to malloc.
    defines = ["ASIO_RECYCLING_ALLOCATOR_CACHE_SIZE=8"],
    tags = ["manual"],
    deps = ["@asio"],
)

evco_library(
    name = "handlers",
    hdrs = [
        "chat.h",
        "handlers.h",
        "stream_io.h",
    ],
    tags = ["manual"],
    deps = [
        ":types",
        "//bench/common:buffers",
        "//bench/common:server_main",
        "//bench/common:work",
        "@asio",
    ],
)

evco_binary(
    name = "runtime_bench",
    srcs = ["runtime_bench.cc"],
    tags = ["manual"],
    deps = [
        ":types",
        "//bench/common:runtime_cases",
        "@asio",
    ],
)

evco_binary(
    name = "server",
    srcs = ["server.cc"],
    tags = ["manual"],
    deps = [
        ":handlers",
        ":types",
        "//bench/common:buffers",
        "//bench/common:server_main",
        "//third_party:openssl",
        "@asio",
    ],
)

evco_binary(
    name = "feature_bench",
    srcs = ["feature_bench.cc"],
    tags = ["manual"],
    deps = [
        ":types",
        "//bench/common:feature_cases",
        "@asio",
    ],
)

evco_binary(
    name = "readme_echo",
    srcs = ["readme_echo.cc"],
    tags = ["manual"],
    deps = ["@asio"],
)

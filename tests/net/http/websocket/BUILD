load("//tools:defs.bzl", "evco_test")

DEPS = [
    "//:evco",
    "//net/http",
    "//runtime/testing",
    "//tests/net:support",
    "//tests/net/http:support",
    "//third_party:gtest_main",
]

evco_test(
    name = "websocket_test",
    srcs = [
        "codec_test.cc",
        "connection_test.cc",
        "handshake_test.cc",
        "support.h",
    ],
    deps = DEPS + [
        "//net/tls",
        "//tests/net/tls:certificates",
    ],
)

evco_test(
    name = "interop_test",
    srcs = [
        "interop_test.cc",
        "support.h",
    ],
    tags = ["interop"],
    deps = DEPS,
)

load("//tools:defs.bzl", "evco_library", "evco_test")

DEPS = [
    "//:evco",
    "//net/http",
    "//runtime/testing",
    "//tests/net:support",
]

evco_library(
    name = "support",
    testonly = True,
    srcs = ["support.cc"],
    hdrs = ["support.h"],
    visibility = ["//tests:__subpackages__"],
    deps = DEPS + ["//third_party:gtest"],
)

evco_library(
    name = "test_directory",
    testonly = True,
    hdrs = ["test_directory.h"],
    visibility = ["//tests:__subpackages__"],
)

evco_test(
    name = "handlers_test",
    srcs = [
        "directory_test.cc",
        "form_test.cc",
        "middleware_test.cc",
    ],
    deps = DEPS + [
        ":support",
        ":test_directory",
        "//third_party:gtest_main",
        "//third_party:zlib",
    ],
)

evco_test(
    name = "message_test",
    srcs = [
        "codec_test.cc",
        "message_test.cc",
        "router_test.cc",
    ],
    deps = DEPS + [
        ":support",
        "//third_party:gtest_main",
    ],
)

evco_test(
    name = "server_test",
    srcs = [
        "handler_test.cc",
        "http1_test.cc",
        "server_test.cc",
    ],
    deps = DEPS + [
        ":support",
        "//net/tls",
        "//tests/net/tls:certificates",
        "//third_party:gtest_main",
    ],
)

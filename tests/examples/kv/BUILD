load("//tools:defs.bzl", "evco_library", "evco_test")

evco_library(
    name = "protocol",
    testonly = True,
    srcs = ["protocol.cc"],
    hdrs = ["protocol.h"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//examples/kv:commands"],
)

evco_test(
    name = "kv_test",
    srcs = [
        "commands_test.cc",
        "parser_test.cc",
        "server_test.cc",
    ],
    data = ["//examples:kv_server"],
    deps = [
        ":protocol",
        "//:evco",
        "//examples/kv:commands",
        "//runtime/testing",
        "//tests/examples:support",
        "//tests/support",
        "//third_party:gtest_main",
    ],
)

evco_test(
    name = "interop_test",
    srcs = ["interop_test.cc"],
    data = ["//examples:kv_server"],
    tags = ["interop"],
    deps = [
        ":protocol",
        "//tests/support",
        "//third_party:gtest_main",
    ],
)

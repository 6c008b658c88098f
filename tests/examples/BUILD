load("//tools:defs.bzl", "evco_library", "evco_test")

evco_library(
    name = "support",
    testonly = True,
    hdrs = [
        "repeat_text.h",
        "segment_count.h",
    ],
    visibility = ["//tests/examples:__subpackages__"],
    deps = [
        "//tests/support",
        "//third_party:gtest",
    ],
)

evco_test(
    name = "unit_test",
    srcs = [
        "chat_protocol_test.cc",
        "chat_room_test.cc",
        "flag_values_test.cc",
    ],
    deps = [
        ":support",
        "//:evco",
        "//examples:app",
        "//examples/chat:protocol",
        "//examples/chat:rooms",
        "//runtime/testing",
        "//third_party:gtest_main",
    ],
)

evco_test(
    name = "examples_test",
    srcs = [
        "chat_server_test.cc",
        "echo_server_test.cc",
    ],
    data = [
        "//examples:chat_server",
        "//examples:echo_server",
    ],
    deps = [
        ":support",
        "//:evco",
        "//net/tls",
        "//tests/net/tls:certificates",
        "//tests/support",
        "//third_party:gtest_main",
    ],
)

evco_test(
    name = "promtool_test",
    srcs = ["promtool_test.cc"],
    data = ["//examples:echo_server"],
    tags = ["interop"],
    deps = [
        "//tests/support",
        "//third_party:gtest_main",
    ],
)

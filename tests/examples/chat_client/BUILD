load("//tools:defs.bzl", "evco_test")

evco_test(
    name = "chat_client_test",
    srcs = ["chat_client_test.cc"],
    data = [
        "//examples:chat_client",
        "//examples:chat_server",
    ],
    deps = [
        "//net",
        "//runtime",
        "//runtime/testing",
        "//tests/support",
        "//third_party:gtest_main",
    ],
)

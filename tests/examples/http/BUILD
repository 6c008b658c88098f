load("//tools:defs.bzl", "evco_test")

evco_test(
    name = "http_server_test",
    srcs = ["http_server_test.cc"],
    data = ["//examples:http_server"],
    deps = [
        "//tests/support",
        "//third_party:gtest_main",
    ],
)

evco_test(
    name = "interop_test",
    srcs = ["interop_test.cc"],
    data = ["//examples:http_server"],
    tags = ["interop"],
    deps = [
        "//tests/net/http:test_directory",
        "//tests/net/tls:certificates",
        "//tests/support",
        "//third_party:gtest_main",
    ],
)

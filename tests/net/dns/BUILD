load("//tools:defs.bzl", "evco_library", "evco_test")

evco_library(
    name = "mock_dns",
    testonly = True,
    srcs = ["mock_dns.cc"],
    hdrs = ["mock_dns.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//net",
        "//runtime",
    ],
)

evco_test(
    name = "dns_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":mock_dns",
        "//:evco",
        "//runtime/testing",
        "//tests/net:support",
        "//third_party:gtest_main",
    ],
)

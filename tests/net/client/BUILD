load("//tools:defs.bzl", "evco_test")

evco_test(
    name = "client_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = [
        "//:evco",
        "//runtime/testing",
        "//tests/net:support",
        "//tests/net/dns:mock_dns",
        "//third_party:gtest_main",
    ],
)

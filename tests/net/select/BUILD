load("//tools:defs.bzl", "evco_test")

evco_test(
    name = "select_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        "//:evco",
        "//runtime/testing",
        "//tests/net:support",
        "//third_party:gtest_main",
    ],
)

load("//tools:defs.bzl", "evco_test")

evco_test(
    name = "process_test",
    srcs = glob(["*_test.cc"]) + ["support.h"],
    deps = [
        "//net",
        "//runtime",
        "//runtime/testing",
        "//tests/runtime/file:support",
        "//tests/support",
        "//third_party:gtest_main",
    ],
)

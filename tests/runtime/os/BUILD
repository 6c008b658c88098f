load("//tools:defs.bzl", "evco_test")

evco_test(
    name = "os_test",
    srcs = glob(["*_test.cc"]) + ["child_process.h"],
    deps = [
        "//runtime",
        "//tests/runtime:helpers",
        "//tests/support",
        "//third_party:gtest_main",
    ],
)

load("//tools:defs.bzl", "evco_test")

evco_test(
    name = "compute_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        "//runtime",
        "//tests/runtime:helpers",
        "//tests/support",
        "//third_party:gtest_main",
    ],
)

load("//tools:defs.bzl", "evco_test")

evco_test(
    name = "address_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = [
        "//net",
        "//third_party:gtest_main",
    ],
)

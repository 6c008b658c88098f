load("//tools:defs.bzl", "evco_library", "evco_test")

evco_library(
    name = "support",
    testonly = True,
    hdrs = ["support.h"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//runtime"],
)

evco_test(
    name = "file_test",
    srcs = glob(["*_test.cc"]),
    # The tests make fsync fail, as a storage device can.
    linkopts = ["-Wl,--wrap=fsync"],
    deps = [
        ":support",
        "//runtime",
        "//runtime/testing",
        "//tests/support",
        "//third_party:gtest_main",
    ],
)

load("//tools:defs.bzl", "evco_library", "evco_test")

evco_test(
    name = "stream_test",
    srcs = glob(
        ["*_test.cc"],
        exclude = ["allocation_test.cc"],
    ),
    deps = [
        "//:evco",
        "//runtime/testing",
        "//tests/net:support",
        "//tests/support",
        "//third_party:gtest_main",
        ":conformance",
    ],
)

evco_test(
    name = "allocation_test",
    srcs = ["allocation_test.cc"],
    deps = [
        "//:evco",
        "//runtime/testing",
        "//tests/net:support",
        "//tests/support/allocation_failure",
        "//third_party:gtest_main",
    ],
)

# The suite that every kind of stream passes. A test that depends on it must instantiate it.
evco_library(
    name = "conformance",
    testonly = True,
    srcs = [
        "conformance_delivery.cc",
        "conformance_io.cc",
        "conformance_lifetime.cc",
    ],
    hdrs = ["conformance.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//tests/net:support",
        "//net",
        "//runtime",
        "//runtime/testing",
    ],
    alwayslink = True,
)

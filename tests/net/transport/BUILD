load("//tools:defs.bzl", "evco_test")

evco_test(
    name = "transport_test",
    srcs = ["transport_test.cc"],
    deps = [
        "//:evco",
        "//runtime/testing",
        "//third_party:gtest_main",
    ],
)

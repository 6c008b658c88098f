load("//tools:defs.bzl", "evco_test")

evco_test(
    name = "server_test",
    srcs = glob(
        ["*_test.cc"],
        exclude = ["allocation_test.cc"],
    ),
    deps = [
        "//:evco",
        "//runtime/testing",
        "//tests/net:support",
        "//third_party:gtest_main",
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

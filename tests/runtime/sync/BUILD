load("//tools:defs.bzl", "evco_test")

DEPS = [
    "//runtime",
    "//tests/runtime:helpers",
    "//third_party:gtest_main",
]

evco_test(
    name = "sync_test",
    srcs = glob(
        ["*_test.cc"],
        exclude = ["environment_test.cc"],
    ),
    deps = DEPS,
)

# A separate process: it replaces operator new, and disables lock biasing for good.
evco_test(
    name = "environment_test",
    srcs = ["environment_test.cc"],
    deps = DEPS + ["//tests/support/allocation_failure"],
)

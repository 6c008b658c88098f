load("//tools:defs.bzl", "evco_test")

DEPS = [
    "//runtime",
    "//tests/runtime:helpers",
    "//tests/support",
    "//third_party:gtest_main",
]

evco_test(
    name = "scheduler_test",
    srcs = glob(
        ["*_test.cc"],
        exclude = ["memory_exhaustion_test.cc"],
    ),
    deps = DEPS,
)

# A separate program, because it replaces operator new.
evco_test(
    name = "memory_exhaustion_test",
    srcs = ["memory_exhaustion_test.cc"],
    deps = DEPS + ["//tests/support/allocation_failure"],
)

load("//tools:defs.bzl", "evco_test")

evco_test(
    name = "postgres_test",
    srcs = [
        "postgres_server.cc",
        "postgres_server.h",
        "postgres_test.cc",
    ],
    # //... must build without libpq, so .ci/run names this target.
    tags = [
        "interop",
        "manual",
    ],
    deps = [
        "//:evco",
        "//docs/samples/postgres",
        "//tests/support",
        "//third_party:gtest_main",
    ],
)

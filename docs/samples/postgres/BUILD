load("//tools:defs.bzl", "evco_library")

evco_library(
    name = "postgres",
    testonly = True,
    srcs = ["postgres.cc"],
    hdrs = ["postgres.h"],
    # //... must build without libpq.
    tags = ["manual"],
    visibility = ["//tests/samples:__pkg__"],
    deps = [
        "//:evco",
        "//third_party:libpq",
    ],
)

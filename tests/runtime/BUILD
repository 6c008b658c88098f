load("//tools:defs.bzl", "evco_library")

evco_library(
    name = "helpers",
    testonly = True,
    hdrs = [
        "helpers.h",
        "pipe.h",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//runtime",
        "//runtime/testing",
    ],
)

load("//tools:defs.bzl", "evco_library")

package(default_visibility = ["//tests:__subpackages__"])

evco_library(
    name = "support",
    testonly = True,
    srcs = ["support.cc"],
    hdrs = ["support.h"],
    deps = [
        "//net",
        "//runtime",
    ],
)

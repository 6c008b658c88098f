load("//tools:defs.bzl", "evco_library")

evco_library(
    name = "target",
    testonly = True,
    srcs = ["websocket_fuzzer.cc"],
    visibility = ["//tests/fuzz:__subpackages__"],
    deps = [
        "//net/http",
        "//tests/fuzz:require",
    ],
    alwayslink = True,
)

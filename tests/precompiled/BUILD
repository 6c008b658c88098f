load("//tools:defs.bzl", "evco_precompiled_header")

evco_precompiled_header(
    name = "precompiled",
    header = "headers.h",
    visibility = ["//tests:__subpackages__"],
)

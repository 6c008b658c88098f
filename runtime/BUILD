load("//tools:defs.bzl", "evco_layered_library")

evco_layered_library(
    name = "runtime",
    deps = ["//third_party:libev"],
)

load("//tools:defs.bzl", "evco_layered_library")

evco_layered_library(
    name = "net",
    deps = [
        "//runtime",
        "//third_party:cares",
    ],
)

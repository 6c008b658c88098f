load("//tools:defs.bzl", "evco_library")

evco_library(
    name = "http",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    visibility = ["//visibility:public"],
    deps = [
        "//net",
        "//net/tls",
        "//runtime",
        "//third_party:openssl",
        "//third_party:uriparser",
        "//third_party:zlib",
    ],
)

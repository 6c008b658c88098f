load("//tools:defs.bzl", "evco_library")

filegroup(
    name = "cmake_files",
    srcs = [
        "CMakeLists.txt",
        "LICENSE",
    ] + glob(["cmake/*"]),
    visibility = ["//packaging:__pkg__"],
)

evco_library(
    name = "evco",
    hdrs = [
        "evco.h",
        "version.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//net",
        "//runtime",
    ],
)

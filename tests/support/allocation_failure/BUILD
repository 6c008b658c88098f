load("//tools:defs.bzl", "evco_library")

# Replaces the global operator new and operator delete of the program that links it.
evco_library(
    name = "allocation_failure",
    testonly = True,
    srcs = ["allocation_failure.cc"],
    hdrs = ["allocation_failure.h"],
    visibility = ["//visibility:public"],
)

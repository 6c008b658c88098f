load("//tools:defs.bzl", "evco_library")

package(default_visibility = ["//bench:__subpackages__"])

evco_library(
    name = "buffers",
    hdrs = ["buffers.h"],
)

evco_library(
    name = "feature_cases",
    srcs = ["feature_cases.cc"],
    hdrs = ["feature_cases.h"],
)

evco_library(
    name = "runtime_cases",
    srcs = ["runtime_cases.cc"],
    hdrs = [
        "caller_thread.h",
        "compute_cases.h",
        "runtime_cases.h",
    ],
    deps = ["//third_party:benchmark"],
)

evco_library(
    name = "server_main",
    srcs = ["server_main.cc"],
    hdrs = ["server_main.h"],
    deps = ["//third_party:cli11"],
)

evco_library(
    name = "socket",
    srcs = ["socket.cc"],
    hdrs = ["socket.h"],
)

evco_library(
    name = "work",
    srcs = ["work.cc"],
    hdrs = ["work.h"],
)

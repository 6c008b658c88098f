load("//tools:defs.bzl", "evco_library")

package(default_visibility = ["//visibility:public"])

evco_library(
    name = "protocol",
    srcs = [
        "line_decoder.cc",
        "name.cc",
        "protocol.cc",
        "text.cc",
    ],
    hdrs = [
        "line_decoder.h",
        "name.h",
        "protocol.h",
        "text.h",
    ],
    deps = ["//third_party:utf8proc"],
)

evco_library(
    name = "rooms",
    srcs = [
        "directory.cc",
        "room.cc",
        "send_queue.cc",
    ],
    hdrs = [
        "directory.h",
        "room.h",
        "send_queue.h",
    ],
    deps = [
        ":protocol",
        "//:evco",
    ],
)

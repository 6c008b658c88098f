load("//tools:defs.bzl", "evco_library")

package(default_visibility = ["//visibility:public"])

# The protocol and the data, with no I/O.
evco_library(
    name = "commands",
    srcs = [
        "batch.cc",
        "commands.cc",
        "inline_word.cc",
        "parser.cc",
        "reply.cc",
        "shard.cc",
        "sip_hash.cc",
        "store.cc",
    ],
    hdrs = [
        "batch.h",
        "commands.h",
        "inline_word.h",
        "parser.h",
        "reply.h",
        "shard.h",
        "sip_hash.h",
        "store.h",
    ],
    deps = [
        "//:evco",
        "//examples:parse_integer",
    ],
)

evco_library(
    name = "main",
    srcs = [
        "main.cc",
        "server.cc",
    ],
    hdrs = ["server.h"],
    deps = [
        ":commands",
        "//:evco",
        "//examples:app",
    ],
    alwayslink = True,
)

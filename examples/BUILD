load("//tools:defs.bzl", "evco_binary", "evco_library")

package(default_visibility = ["//visibility:public"])

evco_library(
    name = "parse_integer",
    hdrs = ["parse_integer.h"],
)

evco_library(
    name = "app",
    srcs = [
        "app.cc",
        "flag_values.cc",
        "flags.cc",
        "metrics.cc",
    ],
    hdrs = [
        "app.h",
        "flag_values.h",
        "flags.h",
        "metrics.h",
    ],
    deps = [
        ":parse_integer",
        "//:evco",
        "//third_party:cli11",
    ],
)

# Separate from :app, so that only the examples with TLS link OpenSSL.
evco_library(
    name = "tls_flags",
    srcs = ["tls_flags.cc"],
    hdrs = ["tls_flags.h"],
    deps = [
        ":app",
        "//:evco",
        "//net/tls",
    ],
)

evco_binary(
    name = "echo_server",
    srcs = ["echo_server.cc"],
    deps = [
        ":app",
        ":tls_flags",
        "//:evco",
    ],
)

evco_binary(
    name = "chat_server",
    srcs = ["chat_server.cc"],
    deps = [
        ":app",
        "//:evco",
        "//examples/chat:protocol",
        "//examples/chat:rooms",
    ],
)

evco_binary(
    name = "chat_client",
    srcs = [
        "chat_client.cc",
        "chat_client_flags.cc",
        "chat_client_flags.h",
    ],
    deps = [
        ":app",
        ":parse_integer",
        "//:evco",
        "//examples/chat:protocol",
    ],
)

evco_binary(
    name = "http_server",
    srcs = ["http_server.cc"],
    deps = [
        ":app",
        ":tls_flags",
        "//:evco",
        "//net/http",
        "//third_party:nlohmann_json",
    ],
)

evco_binary(
    name = "kv_server",
    deps = ["//examples/kv:main"],
)

evco_binary(
    name = "proxy",
    srcs = ["proxy.cc"],
    deps = [
        ":app",
        ":tls_flags",
        "//:evco",
    ],
)

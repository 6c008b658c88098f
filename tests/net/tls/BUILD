load("//tools:defs.bzl", "evco_library", "evco_test")

evco_library(
    name = "certificates",
    testonly = True,
    srcs = ["certificates.cc"],
    hdrs = ["certificates.h"],
    visibility = ["//visibility:public"],
    deps = [
        "//net/tls",
        "//runtime",
        "//third_party:openssl",
    ],
)

evco_library(
    name = "support",
    testonly = True,
    srcs = ["support.cc"],
    hdrs = ["support.h"],
    deps = [
        ":certificates",
        "//net/tls",
        "//runtime",
        "//third_party:gtest",
        "//third_party:openssl",
    ],
)

evco_test(
    name = "tls_test",
    srcs = ["stream_test.cc"],
    deps = [
        ":support",
        "//:evco",
        "//runtime/testing",
        "//tests/net/stream:conformance",
        "//tests/net:support",
        "//tests/support",
        "//third_party:gtest_main",
        "//third_party:openssl",
    ],
)

evco_test(
    name = "context_test",
    srcs = [
        "context_test.cc",
        "pem_test.cc",
        "resumption_test.cc",
    ],
    deps = [
        ":support",
        "//:evco",
        "//net/tls",
        "//runtime/testing",
        "//tests/net:support",
        "//third_party:gtest_main",
        "//third_party:openssl",
    ],
)

evco_test(
    name = "interop_test",
    srcs = ["interop_test.cc"],
    data = ["//examples:echo_server"],
    tags = ["interop"],
    deps = [
        ":support",
        "//:evco",
        "//runtime/testing",
        "//tests/net:support",
        "//tests/support",
        "//third_party:gtest_main",
    ],
)

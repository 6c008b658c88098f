load("//tools:defs.bzl", "evco_library", "evco_test")

evco_test(
    name = "socket_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        "//:evco",
        "//runtime/testing",
        "//tests/net:support",
        "//tests/support",
        "//third_party:gtest_main",
        ":system_calls",
    ],
)

evco_library(
    name = "system_calls",
    testonly = True,
    srcs = ["system_calls.cc"],
    hdrs = ["system_calls.h"],
    linkopts = ["-Wl,--wrap=" + call for call in [
        "accept4",
        "ioctl",
        "recv",
        "send",
        "sendfile",
        "sendmsg",
        "setsockopt",
    ]],
    deps = ["//runtime"],
    alwayslink = True,
)

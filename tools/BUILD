load(":defs.bzl", "evco_binary", "evco_library")

config_setting(
    name = "unity_per_layer",
    define_values = {"evco_unity": "layer"},
    visibility = ["//visibility:public"],
)

# tools/fuzz points this at a library that defines LLVMFuzzerTestOneInput.
label_flag(
    name = "fuzz_target",
    testonly = True,
    build_setting_default = ":no_fuzz_target",
)

evco_library(name = "no_fuzz_target")

evco_binary(
    name = "fuzzer",
    testonly = True,
    linkopts = ["-fsanitize=fuzzer"],
    tags = ["manual"],
    deps = [":fuzz_target"],
)

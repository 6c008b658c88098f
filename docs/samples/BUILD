load("//tools:defs.bzl", "evco_library")
load("//tools:layers.bzl", "COMPONENTS")

# Compiled but not linked: a sample may call a function that it only declares.
[
    evco_library(
        name = source[:-len(".cc")],
        testonly = True,
        srcs = [source],
        # Users with -Wextra may omit options too.
        copts = ["-Wmissing-field-initializers"],
        deps = ["//:evco"] + COMPONENTS,
    )
    for source in glob(["*.cc"])
]

"""The C++ rules of evco's own targets. Arguments not named here go to the underlying cc_* rule."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load(":layers.bzl", "LAYERS")

# Bazel does not propagate copts to dependents.
_COPTS = [
    "-std=c++23",
    "-Wall",
    "-Wextra",
    "-Wformat-security",
    "-Wimplicit-fallthrough",
    "-Woverloaded-virtual",
    "-Wsuggest-override",
    "-Wvla",
    # Designated initializers of option structs omit most fields.
    "-Wno-missing-field-initializers",
]

_UNITY_PREAMBLE = """\
// GCC treats the included files as headers, where it warns about unnamed namespaces.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif
"""

# Optimizing the tests would take most of the build time, so they are compiled with these flags and
# a precompiled header. The exceptions are load generators, or test inline code that changes thread,
# whose faults only the optimizer can expose.
_TEST_COPTS = ["-O0", "-U_FORTIFY_SOURCE"]
_OPTIMIZED_TEST_DIRECTORIES = (
    "tests/fuzz/",
    "tests/runtime/base/",
    "tests/runtime/scheduler/",
    "tests/runtime/task/",
    "tests/soak/",
)
_TEST_HEADER_LABEL = "//tests/precompiled"
_TEST_HEADER_PATH = "tests/precompiled/precompiled.h"

def _get_repository_path(file):
    return file.owner.package + "/" + file.owner.name

def _unity_source_impl(ctx):
    includes = ['#include "{}"\n'.format(_get_repository_path(file)) for file in ctx.files.srcs]
    ctx.actions.write(ctx.outputs.out, _UNITY_PREAMBLE + "".join(includes))

_unity_source = rule(
    implementation = _unity_source_impl,
    attrs = {"out": attr.output(), "srcs": attr.label_list(allow_files = True)},
)

def _get_include_prefix():
    package = native.package_name()
    return "evco/" + package if package else "evco"

def _declare_target(cc_rule, name, srcs = [], deps = [], copts = [], linkopts = [], **kwargs):
    """Declares a `cc_rule` that compiles the .cc files of `srcs` as one translation unit."""
    sources = [path for path in srcs if path.endswith(".cc")]
    private_headers = [path for path in srcs if path.endswith(".h")]
    attributes = {"tags": ["manual"], "visibility": ["//visibility:private"]}
    if private_headers:
        cc_library(
            name = name + "_private_headers",
            hdrs = private_headers,
            include_prefix = _get_include_prefix(),
            **attributes
        )
        deps = deps + [":" + name + "_private_headers"]
    if len(sources) > 1:
        _unity_source(name = name + "_unity", srcs = sources, out = name + "_unity.cc", **attributes)
        cc_library(name = name + "_unity_inputs", textual_hdrs = sources, **attributes)
        srcs = [name + "_unity.cc"] + [path for path in srcs if path not in sources]
        deps = deps + [":" + name + "_unity_inputs"]
    directory = native.package_name() + "/"
    if directory.startswith("tests/") and not directory.startswith(_OPTIMIZED_TEST_DIRECTORIES):
        copts = copts + _TEST_COPTS + ["-include", "$(BINDIR)/" + _TEST_HEADER_PATH]
        deps = deps + [_TEST_HEADER_LABEL]
    cc_rule(
        name = name,
        srcs = srcs,
        deps = deps,
        copts = _COPTS + copts,
        linkopts = linkopts + ["-pthread"],
        linkstatic = True,
        **kwargs
    )

def _precompiled_header_impl(ctx):
    ctx.actions.symlink(output = ctx.outputs.header_out, target_file = ctx.file.header)
    objects = ctx.attr.library[OutputGroupInfo].compilation_outputs.to_list()
    ctx.actions.symlink(output = ctx.outputs.precompiled_out, target_file = objects[0])

_precompiled_header = rule(
    implementation = _precompiled_header_impl,
    attrs = {
        "header": attr.label(allow_single_file = True),
        "header_out": attr.output(),
        "library": attr.label(),
        "precompiled_out": attr.output(),
    },
)

def evco_precompiled_header(name, header, visibility):
    """Provides `header` as NAME.h, beside NAME.h.gch, which the compiler loads for -include NAME.h.

    Bazel has no rule for this. A library compiled with `-x c++-header` has the toolchain's flags,
    and its object file is the precompiled header.
    """
    _unity_source(name = name + "_source", srcs = [header], out = name + ".cc")
    cc_library(
        name = name + "_object",
        srcs = [name + ".cc", header],
        copts = _COPTS + _TEST_COPTS + ["-x", "c++-header"],
        tags = ["manual"],
    )
    _precompiled_header(
        name = name + "_outputs",
        header = header,
        header_out = name + ".h",
        library = name + "_object",
        precompiled_out = name + ".h.gch",
    )
    cc_library(
        name = name,
        textual_hdrs = [header, name + ".cc", name + ".h", name + ".h.gch"],
        visibility = visibility,
    )

def _declare_file_list(name, files):
    """Declares NAME_files, from which //packaging:archive takes its inputs."""
    native.filegroup(
        name = name + "_files",
        srcs = files,
        tags = ["manual"],
        visibility = ["//packaging:__pkg__"],
    )

def evco_library(name, srcs = [], hdrs = [], **kwargs):
    """A static library whose `hdrs` are included as <evco/PACKAGE/HEADER>."""
    prefix = _get_include_prefix()
    _declare_target(cc_library, name, srcs, hdrs = hdrs, include_prefix = prefix, **kwargs)
    _declare_file_list(name, srcs + hdrs)

def evco_binary(name, **kwargs):
    """A program, with evco's libraries linked statically."""
    _declare_target(cc_binary, name, **kwargs)

def evco_test(name, **kwargs):
    """A test program. It lists //third_party:gtest_main, or :gtest if it has its own main."""
    _declare_target(cc_test, name, **kwargs)

def _declare_internal_library(name, files, deps):
    evco_library(
        name = name,
        srcs = [path for path in files if path.endswith(".cc")],
        hdrs = [path for path in files if path.endswith(".h")],
        deps = deps,
        tags = ["manual"],
    )

def evco_layered_library(name, deps):
    """The public library of a package in layers.bzl, and one private target for each layer.

    By default the library is one translation unit, which compiles fastest from scratch and lets
    the compiler inline across layers. With --define=evco_unity=layer it links the layers' targets.
    """
    all_files = native.glob(["**/*.cc", "**/*.h"])
    remaining_files = all_files
    lower_deps = deps
    for layer, root_headers in LAYERS[name].items():
        files = [path for path in all_files if path.startswith(layer + "/")] + root_headers
        remaining_files = [path for path in remaining_files if path not in files]
        _declare_internal_library(layer, files, lower_deps)
        lower_deps = [":" + layer]
    _declare_internal_library("all_layers", remaining_files, lower_deps)
    _declare_internal_library("single_unit", all_files, deps)

    native.alias(
        name = name,
        actual = select({
            "//tools:unity_per_layer": ":all_layers",
            "//conditions:default": ":single_unit",
        }),
        visibility = ["//visibility:public"],
    )
    _declare_file_list(name, all_files)

"""The rule that builds evco with CMake and packs the installed files."""

_MODE_FLAGS = {"dbg": ["-g"], "fastbuild": [], "opt": ["-O2", "-DNDEBUG"]}

def _release_archive_impl(ctx):
    cpp = ctx.fragments.cpp
    ctx.actions.run(
        executable = ctx.file.script,
        arguments = [ctx.outputs.out.path, ctx.label.workspace_root or "."] +
                    [file.path for file in ctx.files.srcs],
        inputs = ctx.files.srcs,
        outputs = [ctx.outputs.out],
        env = {
            "CC": ctx.var.get("evco_cc", "cc"),
            "CMAKE": ctx.var.get("evco_cmake", "cmake"),
            "CXXFLAGS": " ".join(_MODE_FLAGS[ctx.var["COMPILATION_MODE"]] + cpp.copts + cpp.cxxopts),
            "LDFLAGS": " ".join(cpp.linkopts),
            "PATH": "/usr/local/bin:/usr/bin:/bin",
        },
        mnemonic = "ReleaseArchive",
    )

release_archive = rule(
    implementation = _release_archive_impl,
    attrs = {
        "out": attr.output(mandatory = True),
        "script": attr.label(allow_single_file = True, mandatory = True),
        "srcs": attr.label_list(allow_files = True, doc = "The files that CMake reads."),
    },
    fragments = ["cpp"],
)

"""The aspect that runs evco's static checks. docs/static-checks.md describes its use.

This file loads nothing, because no file of rules_cc exports CcInfo in every supported version.
"""

_SOURCE_EXTENSIONS = ["cc", "cpp", "cxx", "c++", "C"]
_DEPENDENCY_ATTRIBUTES = ["deps", "implementation_deps"]

def _get_output_group(target, name):
    return getattr(target[OutputGroupInfo], name, depset()) if OutputGroupInfo in target else depset()

def _reconstruct_command(target, ctx, source):
    """Returns the compile command of `source` in Bazel 4, whose C++ actions have no `argv`."""
    context = target[CcInfo].compilation_context
    command = [ctx.rule.attr._cc_toolchain[cc_common.CcToolchainInfo].compiler_executable]
    if ctx.var["COMPILATION_MODE"] == "opt":
        command.append("-DNDEBUG")
    for prefix, values in [
        ("-D", context.defines),
        ("-D", context.local_defines),
        ("-iquote", context.quote_includes),
        ("-I", context.includes),
        ("-isystem", context.system_includes),
    ]:
        command += [prefix + value for value in values.to_list()]
    command += ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts
    for option in ctx.rule.attr.copts:
        command += ctx.tokenize(option)
    return command + ["-c", source.path]

def _check_source(target, ctx, source, compile_action):
    """Registers the action that checks `source`, and returns its stamp file."""
    stamp = ctx.actions.declare_file(
        "_evco_static_checks/{}/{}.stamp".format(ctx.label.name, source.path),
    )

    # Headers are not among the declared inputs of a built-in C++ action.
    headers = _get_output_group(target, "compilation_prerequisites_INTERNAL_")
    command = compile_action.argv or _reconstruct_command(target, ctx, source)
    ctx.actions.run(
        executable = ctx.file._runner,
        arguments = ["--stamp=" + stamp.path] + command,
        inputs = depset([ctx.file._config], transitive = [compile_action.inputs, headers]),
        outputs = [stamp],
        mnemonic = "EvcoStaticChecks",
        progress_message = "Running evco's static checks on " + source.short_path,
        use_default_shell_env = True,
    )
    return stamp

def _find_compile_actions(target, ctx):
    """Returns one compile action for each C++ source file of `target`, by file."""
    sources = {
        file: None
        for file in getattr(ctx.rule.files, "srcs", [])
        if file.extension in _SOURCE_EXTENSIONS
    }
    return {
        file: action
        for action in target.actions
        if action.mnemonic == "CppCompile"
        for file in action.inputs.to_list()
        if file in sources and (not action.argv or file.path in action.argv)
    }

def _static_checks_impl(target, ctx):
    stamps = []
    is_external = bool(ctx.label.workspace_root)
    if not is_external and "no-evco-static-checks" not in getattr(ctx.rule.attr, "tags", []):
        for source, action in _find_compile_actions(target, ctx).items():
            stamps.append(_check_source(target, ctx, source, action))
    dependency_stamps = []
    for name in _DEPENDENCY_ATTRIBUTES:
        dependencies = getattr(ctx.rule.attr, name, None)
        for dependency in dependencies if type(dependencies) == "list" else []:
            if type(dependency) == "Target":
                dependency_stamps.append(_get_output_group(dependency, "evco_static_checks"))
    return [OutputGroupInfo(evco_static_checks = depset(stamps, transitive = dependency_stamps))]

evco_static_checks = aspect(
    implementation = _static_checks_impl,
    attr_aspects = _DEPENDENCY_ATTRIBUTES,
    attrs = {
        "_config": attr.label(default = Label("//static_checks:checks.yaml"), allow_single_file = True),
        "_runner": attr.label(default = Label("//static_checks:run"), allow_single_file = True),
    },
    doc = "Checks the C++ source files of the targets and their dependencies in the main repository.",
    fragments = ["cpp"],
)

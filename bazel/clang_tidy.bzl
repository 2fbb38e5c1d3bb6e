"""Runs clang-tidy as one cached action for each source file, with the flags that the build compiles it with."""

# Bazel's disk cache keys an action on every header that it might read. So a quick first action lists the digests of
# the files that the source does read, and clang-tidy depends on that list alone.
_LIST = """
set -e -o pipefail
"$2" -M -MT "" -fno-canonical-system-headers "${@:3}" | tr -d ':\\\\' | xargs sha256sum >"$1"
"""

# The last step keeps a file that was edited meanwhile from being cached as clean.
_LINT = """
"${@:3}" >"$2" 2>&1 || { sed "s|$PWD/||; /warnings* generated/d" "$2" >&2; exit 1; }
sha256sum --check --quiet "$1" && : >"$2"
"""

def _flags(ctx, context):
    flags = ctx.actions.args()
    flags.add("-Wno-unknown-warning-option")
    flags.add_all(ctx.rule.attr.copts)
    flags.add_all(context.defines, format_each = "-D%s")
    flags.add_all(ctx.rule.attr.local_defines, format_each = "-D%s")  # Merging contexts drops them.
    flags.add_all(context.quote_includes, before_each = "-iquote")
    flags.add_all(context.includes, before_each = "-I")

    # Bazel passes our public headers as system headers, which clang-tidy would skip.
    for folder in context.system_includes.to_list():
        flags.add("-isystem" if "external/" in folder else "-I", folder)
    return flags

def _lint(ctx, context, source):
    digests, result = [
        ctx.actions.declare_file("_tidy/%s/%s.%s" % (ctx.label.name, source.short_path, extension))
        for extension in ["sha256", "clean"]
    ]
    flags = _flags(ctx, context)
    ctx.actions.run_shell(
        command = _LIST,
        arguments = [digests.path, ctx.attr.compiler, source.path, flags],
        inputs = depset([source], transitive = [context.headers]),
        outputs = [digests],
        use_default_shell_env = True,
        execution_requirements = {"no-sandbox": ""},
        mnemonic = "ListIncludes",
    )
    config = ctx.file._config
    ctx.actions.run_shell(
        command = _LINT,
        arguments = [digests.path, result.path, ctx.attr.clang_tidy, "--quiet", "--config-file=" + config.path, source.path, "--", "--gcc-install-dir=" + ctx.attr.gcc_folder, flags],
        # Bazel fetches a generated header from its cache only for an action that names it.
        inputs = [config, digests] + [header for header in context.headers.to_list() if not header.is_source],
        outputs = [result],
        use_default_shell_env = True,
        execution_requirements = {"no-sandbox": ""},
        mnemonic = "ClangTidy",
        progress_message = "Linting " + source.short_path,
    )
    return result

def _clang_tidy_impl(target, ctx):
    if ctx.rule.kind not in ("cc_binary", "cc_library", "cc_test"):
        return []
    context = cc_common.merge_compilation_contexts(compilation_contexts = [
        dep[CcInfo].compilation_context
        for dep in [target] + getattr(ctx.rule.attr, "implementation_deps", [])
    ])
    sources = [source for source in ctx.rule.files.srcs if source.extension == "cc" and source.is_source]
    return [OutputGroupInfo(clang_tidy = [_lint(ctx, context, source) for source in sources])]

clang_tidy = aspect(
    implementation = _clang_tidy_impl,
    attrs = {
        "clang_tidy": attr.string(doc = "The program's absolute path, which must change with its version."),
        "compiler": attr.string(doc = "The absolute path of the build's g++."),
        "gcc_folder": attr.string(doc = "Its own folder, so that Clang reads the same standard library."),
        "_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
    },
)

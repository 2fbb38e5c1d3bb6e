"""Runs clang-tidy as one cached action for each source file, with the flags that the build compiles it with."""

# The last step tells Bazel which headers the file did not read, so that a change to one reruns nothing.
_SCRIPT = """
set -e
tidy=$1 config=$2 source=$3 headers=$4 unused=$5
shift 5
"$tidy" --quiet --config-file="$config" "$source" -- "$@" "-Wp,-MD,$unused.d" >"$unused.log" 2>&1 || {
  sed "s|$PWD/||; /warnings* generated/d" "$unused.log" >&2
  exit 1
}
tr ' ' '\\n' <"$unused.d" | grep -v '^\\\\*$' | xargs realpath -ms --relative-to=. | sort -u >"$unused.read"
sort -u "$headers" | comm -23 - "$unused.read" >"$unused"
rm "$unused".{d,log,read}
"""

def _flags(ctx, context):
    flags = ctx.actions.args()
    flags.add_all(["-xc++", "-Wno-unknown-warning-option"])
    flags.add_all(ctx.rule.attr.copts)
    flags.add_all(depset(transitive = [context.defines, context.local_defines]), format_each = "-D%s")
    flags.add_all(context.quote_includes, before_each = "-iquote")
    flags.add_all(context.includes, before_each = "-I")

    # Bazel passes our public headers as system headers, which clang-tidy would skip.
    for folder in context.system_includes.to_list():
        flags.add("-isystem" if "external/" in folder else "-I", folder)
    return flags

def _clang_tidy_impl(target, ctx):
    if ctx.rule.kind not in ("cc_binary", "cc_library", "cc_test"):
        return []
    context = cc_common.merge_compilation_contexts(compilation_contexts = [
        dep[CcInfo].compilation_context
        for dep in [target] + getattr(ctx.rule.attr, "implementation_deps", [])
    ])
    headers = ctx.actions.declare_file("_tidy/%s/headers" % target.label.name)
    ctx.actions.write(headers, ctx.actions.args().set_param_file_format("multiline").add_all(context.headers))

    results = []
    for source in ctx.rule.files.srcs:
        if source.extension == "cc" and source.is_source:
            unused = ctx.actions.declare_file("_tidy/%s/%s.unused" % (target.label.name, source.short_path))
            ctx.actions.run(
                executable = "/bin/bash",
                arguments = [
                    ctx.actions.args().add_all(["-c", _SCRIPT, "bash", ctx.attr.clang_tidy]),
                    ctx.actions.args().add_all([ctx.file._config, source, headers, unused]),
                    _flags(ctx, context),
                ],
                inputs = depset([ctx.file._config, source, headers], transitive = [context.headers]),
                outputs = [unused],
                unused_inputs_list = unused,
                use_default_shell_env = True,
                mnemonic = "ClangTidy",
                progress_message = "Linting " + source.short_path,
            )
            results.append(unused)
    return [OutputGroupInfo(clang_tidy = results)]

clang_tidy = aspect(
    implementation = _clang_tidy_impl,
    attrs = {
        "clang_tidy": attr.string(doc = "The program's absolute path, which must change with its version."),
        "_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
    },
)

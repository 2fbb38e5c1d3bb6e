"""Offers an installed library under the labels that its registry module uses."""

load(":libraries.bzl", "LIBRARIES")

_BUILD = """\
package(default_visibility = ["//visibility:public"])

cc_library(
    name = {target},
    srcs = glob(["lib/*.a"], allow_empty = True),
    hdrs = ["version.h"] + glob(["include/**"], allow_empty = True),
    includes = {includes},
    defines = {defines},
    linkopts = {linkopts},
    linkstatic = True,
)
"""

# What Bazel 7's built-in proto_library and cc_proto_library look for.
_PROTO_BUILD = """
filegroup(name = "protoc", srcs = ["bin/protoc"])

proto_lang_toolchain(name = "cc_toolchain", command_line = "--cpp_out=$(OUT)", runtime = ":protobuf")
"""

def _find_prefix(ctx, library):
    prefixes = ctx.getenv("STOKER_PREFIX", "/usr/local:/usr").split(":")
    for prefix in prefixes:
        if ctx.path("%s/include/%s" % (prefix, library.headers[0])).exists:
            return prefix
    fail("%s is not installed: none of %s has include/%s. Install it, or pass --repo_env=STOKER_PREFIX=DIR[:DIR...]" %
         (ctx.attr.library, ", ".join(prefixes), library.headers[0]))

def _pkg_config(ctx, prefix, package):
    folders = ["lib/%s-linux-gnu" % ctx.os.arch.replace("amd64", "x86_64"), "lib", "lib64", "share"]
    result = ctx.execute(
        ["pkg-config", "--cflags-only-other", "--libs-only-l", "--libs-only-other", package],
        environment = {"PKG_CONFIG_PATH": ":".join(["%s/%s/pkgconfig" % (prefix, folder) for folder in folders])},
    )
    if result.return_code:
        fail("pkg-config %s: %s" % (package, result.stderr))
    return [flag for flag in result.stdout.strip().split(" ") if flag]

def _link_from(ctx, prefix, flags):
    """Returns the link flags for a prefix that the linker does not search."""

    # No -L: a conda prefix has a libstdc++ of its own, which would replace the compiler's.
    linkopts = []
    for index, flag in enumerate(flags):
        files = [
            ctx.path("%s/%s/lib%s.%s" % (prefix, folder, flag[2:], extension))
            for extension in ["so", "a"]
            for folder in ["lib", "lib64"]
            if flag.startswith("-l")
        ]
        files = [file for file in files if file.exists]
        if not files:
            linkopts.append(flag)
        elif files[0].basename.endswith(".a"):
            ctx.symlink(files[0], "lib/lib%d_%s.a" % (100 + index, flag[2:]))  # glob() sorts; keep the link order.
        else:
            linkopts += [str(files[0]), "-Wl,-rpath,%s" % files[0].dirname]
    return linkopts

def _installed_library_impl(ctx):
    library = LIBRARIES[ctx.attr.library]
    prefix = _find_prefix(ctx, library)
    flags = _pkg_config(ctx, prefix, library.pc) if library.pc else []
    linkopts = [flag for flag in flags if not flag.startswith("-D")]

    # Bazel does not track system headers. This input makes an upgrade rebuild what depends on the library.
    ctx.symlink("%s/include/%s" % (prefix, library.headers[0]), "version.h")

    if prefix != "/usr":
        linkopts = _link_from(ctx, prefix, linkopts)
        for entry in [header.split("/")[0] for header in library.headers]:
            if ctx.path("%s/include/%s" % (prefix, entry)).exists:
                ctx.symlink("%s/include/%s" % (prefix, entry), "include/" + entry)

    build = _BUILD.format(
        target = repr(library.target or ctx.attr.library),
        includes = [] if prefix == "/usr" else ["include"],
        defines = [flag[2:] for flag in flags if flag.startswith("-D")],
        linkopts = linkopts,
    )
    if library.module == "protobuf":
        build += _PROTO_BUILD
        ctx.symlink(prefix + "/bin/protoc", "bin/protoc")
        ctx.file("bazel/BUILD")
        for rule in ["proto_library", "cc_proto_library"]:
            ctx.file("bazel/%s.bzl" % rule, "%s = native.%s\n" % (rule, rule))
    ctx.file("BUILD", build)

installed_library = repository_rule(
    implementation = _installed_library_impl,
    attrs = {"library": attr.string(mandatory = True, values = LIBRARIES.keys())},
    configure = True,
)

"""nanobind, with the headers of the Python and the NumPy that the extension is for."""

_BUILD = """\
cc_library(
    name = "nanobind",
    srcs = ["nanobind/src/nb_combined.cpp"],
    hdrs = glob(["nanobind/include/**", "nanobind/ext/**", "python/**", "numpy/**"]),
    textual_hdrs = glob(["nanobind/src/*"], exclude = ["nanobind/src/nb_combined.cpp"]),
    copts = ["-std=c++23", "-fno-strict-aliasing", "-fvisibility=hidden"],
    includes = ["nanobind/include", "nanobind/ext/robin_map/include", "python", "numpy"],
    local_defines = ["NB_BUILD"],
    linkstatic = True,
    visibility = ["//visibility:public"],
)
"""

def _nanobind_impl(ctx):
    folders = ctx.getenv("STOKER_PYTHON_HEADERS", "").split(":")
    if len(folders) != 3:
        fail("the Python extension needs the flag that `tools/dev/python.sh flag` prints")
    for folder, name in zip(folders, ["nanobind", "python", "numpy"]):
        ctx.symlink(folder, name)
    ctx.file("BUILD", _BUILD)

nanobind = repository_rule(implementation = _nanobind_impl, configure = True)

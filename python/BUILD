load("//bazel:rules.bzl", "stoker_binary")

# building/extension.py builds it for one Python, and puts it in the package.
stoker_binary(
    name = "_native.so",
    srcs = glob([
        "native/*.cc",
        "native/*.h",
    ]),
    additional_linker_inputs = ["exports.lds"],
    copts = [
        "-O2",
        "-fvisibility=hidden",
    ],
    linkopts = [
        "-Wl,--as-needed",
        "-Wl,--version-script=$(location exports.lds)",
    ],
    linkshared = True,
    tags = ["manual"],
    deps = [
        "//:datasets",
        "//:dlpack",
        "//:stoker",
        "//datasets/arrow",
        "//datasets/format",
        "//lib/profile:graphviz",
        "//tools/stoker:run",
        "@dlpack",
        "@nanobind",
    ],
)

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "stoker",
    deps = [
        "//include:headers",
        "//lib/dataset",
        "//lib/interop",
        "//lib/loader",
        "//lib/order",
        "//lib/profile",
        "//lib/stages",
        "//lib/storage",
        "//lib/tensor",
    ],
)

alias(
    name = "datasets",
    actual = "//datasets",
)

alias(
    name = "dlpack",
    actual = "//lib/interop:dlpack",
)

alias(
    name = "tool",
    actual = "//tools/stoker",
)

# What `./dev install` installs.
cc_binary(
    name = "libstoker.so",
    linkopts = [
        "-Wl,-soname,libstoker.so",
        "-Wl,--no-undefined",
    ],
    linkshared = True,
    tags = ["manual"],
    deps = [
        ":datasets",
        ":dlpack",
        ":stoker",
        "//datasets/arrow",
    ],
)

exports_files([
    ".clang-tidy",
    "README.md",
    "docs/cpp.md",
    "docs/interop.md",
    "docs/stages.md",
])

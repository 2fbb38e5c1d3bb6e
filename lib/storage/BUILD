load("@com_google_protobuf//bazel:cc_proto_library.bzl", "cc_proto_library")
load("@com_google_protobuf//bazel:proto_library.bzl", "proto_library")
load("//bazel:rules.bzl", "stoker_library")

proto_library(
    name = "format_proto",
    srcs = ["format.proto"],
)

cc_proto_library(
    name = "format_cc_proto",
    visibility = ["//tests:__subpackages__"],
    deps = [":format_proto"],
)

[
    stoker_library(
        name = "hash_" + name + use,
        srcs = ["hash_vectorized.cc"],
        copts = [flag],
        local_defines = [
            "STOKER_HASH=hash64_" + name + use,
            prefetching,
        ],
        target_compatible_with = ["@platforms//cpu:x86_64"],
        deps = ["@xxhash"],
    )
    for name, flag in {
        "avx2": "-mavx2",
        "avx512": "-mavx512f",
    }.items()
    for use, prefetching in {
        "": "XXH_NO_PREFETCH",  # It would read past the end of a lone page.
        "_in_run": "XXH_PREFETCH_DIST=4096",
    }.items()
]

stoker_library(
    name = "storage",
    srcs = glob(
        ["*.cc"],
        exclude = ["hash_vectorized.cc"],
    ),
    hdrs = glob(["*.h"]),
    linkopts = ["-pthread"],
    visibility = ["//:__subpackages__"],
    deps = [
        ":format_cc_proto",
        "//lib/tensor",
        "@boost.interprocess",
        "@onetbb//:tbb",
        "@xxhash",
        "@zstd",
    ] + select({
        "@platforms//cpu:x86_64": [
            ":hash_avx2",
            ":hash_avx2_in_run",
            ":hash_avx512",
            ":hash_avx512_in_run",
        ],
        "//conditions:default": [],
    }),
)

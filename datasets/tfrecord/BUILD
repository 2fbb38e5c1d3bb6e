load("@com_google_protobuf//bazel:cc_proto_library.bzl", "cc_proto_library")
load("@com_google_protobuf//bazel:proto_library.bzl", "proto_library")
load("//bazel:rules.bzl", "stoker_library")

proto_library(
    name = "example_proto",
    srcs = ["example.proto"],
)

cc_proto_library(
    name = "example_cc_proto",
    deps = [":example_proto"],
)

stoker_library(
    name = "tfrecord",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//datasets:__subpackages__",
    ],
    deps = [
        ":example_cc_proto",
        "//:stoker",
        "//datasets/format",
        "//datasets/io",
        "//datasets/nesting",
        "@isal",
    ],
)

load("@com_google_protobuf//bazel:cc_proto_library.bzl", "cc_proto_library")
load("@com_google_protobuf//bazel:proto_library.bzl", "proto_library")
load("//bazel:rules.bzl", "stoker_library")

proto_library(
    name = "caffe_proto",
    srcs = ["caffe.proto"],
)

cc_proto_library(
    name = "caffe_cc_proto",
    deps = [":caffe_proto"],
)

stoker_library(
    name = "caffe",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//datasets:__subpackages__",
    ],
    deps = [
        ":caffe_cc_proto",
        "//:stoker",
        "//datasets/array",
        "//datasets/format",
        "//datasets/io",
        "@lmdb",
    ],
)

load("@com_google_protobuf//bazel:cc_proto_library.bzl", "cc_proto_library")
load("@com_google_protobuf//bazel:proto_library.bzl", "proto_library")
load("//bazel:rules.bzl", "stoker_library")

proto_library(
    name = "model_proto",
    srcs = ["model.proto"],
    deps = ["//lib/interop:tensor_proto"],
)

cc_proto_library(
    name = "model_cc_proto",
    deps = [":model_proto"],
)

stoker_library(
    name = "onnx",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//datasets:__subpackages__"],
    deps = [
        ":model_cc_proto",
        "//datasets/format",
        "//datasets/weights",
        "//lib/interop",
    ],
)

load("@com_google_protobuf//bazel:cc_proto_library.bzl", "cc_proto_library")
load("@com_google_protobuf//bazel:proto_library.bzl", "proto_library")
load("//bazel:rules.bzl", "stoker_library")

package(default_visibility = ["//:__subpackages__"])

proto_library(
    name = "tensor_proto",
    srcs = ["tensor.proto"],
)

cc_proto_library(
    name = "tensor_cc_proto",
    deps = [":tensor_proto"],
)

stoker_library(
    name = "interop",
    srcs = glob(
        ["*.cc"],
        exclude = ["dlpack.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        ":tensor_cc_proto",
        "//lib/storage",
        "//lib/tensor",
    ],
)

stoker_library(
    name = "dlpack",
    srcs = ["dlpack.cc"],
    deps = [
        "//lib/tensor",
        "@dlpack",
    ],
)

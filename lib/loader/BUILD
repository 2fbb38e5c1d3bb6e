load("@com_google_protobuf//bazel:cc_proto_library.bzl", "cc_proto_library")
load("@com_google_protobuf//bazel:proto_library.bzl", "proto_library")
load("//bazel:rules.bzl", "stoker_library")

proto_library(
    name = "state_proto",
    srcs = ["state.proto"],
)

cc_proto_library(
    name = "state_cc_proto",
    deps = [":state_proto"],
)

stoker_library(
    name = "loader",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:__subpackages__"],
    deps = [
        ":state_cc_proto",
        "//lib/dataset",
        "//lib/order",
    ],
)

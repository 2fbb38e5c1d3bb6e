load("@com_google_protobuf//bazel:cc_proto_library.bzl", "cc_proto_library")
load("@com_google_protobuf//bazel:proto_library.bzl", "proto_library")
load("//bazel:rules.bzl", "stoker_library")

proto_library(
    name = "cost_graph_proto",
    srcs = ["cost_graph.proto"],
)

cc_proto_library(
    name = "cost_graph_cc_proto",
    deps = [":cost_graph_proto"],
)

stoker_library(
    name = "profile",
    srcs = glob(
        ["*.cc"],
        exclude = ["graphviz.cc"],
    ),
    hdrs = ["save.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        ":cost_graph_cc_proto",
        "//lib/loader",
        "//lib/tensor",
    ],
)

stoker_library(
    name = "graphviz",
    srcs = ["graphviz.cc"],
    hdrs = ["graphviz.h"],
    visibility = ["//:__subpackages__"],
    deps = [":profile"],
)

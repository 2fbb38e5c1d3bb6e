load("@com_google_protobuf//bazel:cc_proto_library.bzl", "cc_proto_library")
load("@com_google_protobuf//bazel:proto_library.bzl", "proto_library")
load("@rules_cc//cc:defs.bzl", "cc_binary")

proto_library(
    name = "note_proto",
    srcs = ["note.proto"],
)

cc_proto_library(
    name = "note_cc_proto",
    deps = [":note_proto"],
)

# bazel_consumer_test.py builds this package in workspaces that depend on Stoker.
cc_binary(
    name = "own_messages",
    srcs = ["own_messages.cc"],
    copts = ["-std=c++20"],  # The oldest that the public headers allow.
    deps = [
        ":note_cc_proto",
        "@stoker",
    ],
)

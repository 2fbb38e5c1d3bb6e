load("//bazel:libtorch.bzl", "libtorch_binary")
load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "network",
    hdrs = ["train.h"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//:stoker"],
)

libtorch_binary(
    name = "train",
    srcs = ["main.cc"],
    deps = [":network"],
)

load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "fixtures",
    testonly = True,
    srcs = ["fixtures.cc"],
    hdrs = ["fixtures.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//:stoker",
        "@catch2//:catch2_main",
    ],
)

load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "headers",
    hdrs = glob(["stoker/**/*.h"]),
    includes = ["."],
    visibility = ["//visibility:public"],
)

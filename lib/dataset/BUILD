load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "dataset",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:__subpackages__"],
    deps = ["//lib/storage"],
)

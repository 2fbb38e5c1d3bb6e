load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "tensor",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:__subpackages__"],
    deps = ["//include:headers"],
)

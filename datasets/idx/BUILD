load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "idx",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//datasets:__subpackages__",
    ],
    deps = [
        "//:stoker",
        "//datasets/array",
        "//datasets/format",
        "//datasets/io",
    ],
)

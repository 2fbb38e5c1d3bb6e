load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "tokens",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//datasets:__subpackages__",
    ],
    deps = [
        "//:stoker",
        "//datasets/format",
        "//datasets/io",
    ],
)

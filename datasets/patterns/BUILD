load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "patterns",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//datasets:__subpackages__",
        "//tools/stoker:__pkg__",
    ],
    deps = [
        "//:stoker",
        "//datasets/io",
        "@fmt",
    ],
)

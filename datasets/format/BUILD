load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "format",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//datasets:__subpackages__",
        "//python:__pkg__",
        "//tools/stoker:__pkg__",
    ],
    deps = ["//:stoker"],
)

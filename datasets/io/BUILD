load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "io",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//datasets:__subpackages__",
    ],
    deps = [
        "//:stoker",
        "//datasets/format",
        "@isal",
        "@libarchive",
    ],
)

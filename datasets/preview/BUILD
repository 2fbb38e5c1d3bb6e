load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "preview",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:__subpackages__"],
    deps = [
        "//:stoker",
        "//datasets/io",
        "@stb",
    ],
)

load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "mds",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//datasets:__subpackages__",
    ],
    deps = [
        "//:stoker",
        "//datasets/format",
        "//datasets/io",
        "//datasets/json",
        "@nlohmann_json//:json",
    ],
)

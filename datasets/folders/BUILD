load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "folders",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//datasets:__subpackages__",
    ],
    deps = [
        "//:stoker",
        "//datasets/format",
        "//datasets/io",
        "@nlohmann_json//:json",
    ],
)

load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "safetensors",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//datasets:__subpackages__"],
    deps = [
        "//datasets/format",
        "//datasets/weights",
        "//lib/interop",
        "@nlohmann_json//:json",
    ],
)

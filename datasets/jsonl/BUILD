load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "jsonl",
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
        "//datasets/nesting",
        "@boost.beast",
        "@fmt",
        "@nlohmann_json//:json",
    ],
)

load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "arrow",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//visibility:public"],
    deps = [
        "//:stoker",
        "//datasets/format",
        "//datasets/nesting",
        "@nlohmann_json//:json",
    ],
)

load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "arrow",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//visibility:public"],
    deps = [
        "//:stoker",
        "//datasets/nesting",
        "//lib/tensor",
        "@nlohmann_json//:json",
    ],
)

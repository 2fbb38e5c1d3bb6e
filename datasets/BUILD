load("//bazel:rules.bzl", "stoker_library")

FORMATS = [
]

stoker_library(
    name = "datasets",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = ["//visibility:public"],
    deps = [
        "//:stoker",
        "//datasets/format",
    ] + FORMATS,
)

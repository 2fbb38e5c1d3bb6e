load("//bazel:rules.bzl", "stoker_library")

FORMATS = [
    "//datasets/cifar",
    "//datasets/idx",
    "//datasets/numpy",
    "//datasets/onnx",
    "//datasets/safetensors",
    "//datasets/stoker",
    "//datasets/tokens",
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
        "//datasets/io",
        "@fmt",
        "@onetbb//:tbb",
    ] + FORMATS,
)

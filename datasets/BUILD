load("//bazel:rules.bzl", "stoker_library")

FORMATS = [
    "//datasets/caffe",
    "//datasets/cifar",
    "//datasets/folders",
    "//datasets/idx",
    "//datasets/jsonl",
    "//datasets/mds",
    "//datasets/numpy",
    "//datasets/onnx",
    "//datasets/safetensors",
    "//datasets/stoker",
    "//datasets/tfrecord",
    "//datasets/tokens",
    "//datasets/webdataset",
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
        "//datasets/patterns",
        "@fmt",
    ] + FORMATS,
)

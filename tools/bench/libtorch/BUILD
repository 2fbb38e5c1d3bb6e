load("//bazel:libtorch.bzl", "libtorch_binary")

libtorch_binary(
    name = "libtorch",
    srcs = ["main.cc"],
    deps = [
        "//:stoker",
        "//tools/bench:harness",
        "//tools/bench:measure",
        "@cli11",
    ],
)

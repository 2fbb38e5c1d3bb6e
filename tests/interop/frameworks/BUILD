load("//bazel:libtorch.bzl", "libtorch_test")
load("//bazel:rules.bzl", "stoker_test")

# These need Debian's libonnx-dev and libtorch-dev, which `./dev test --all` installs.

stoker_test(
    name = "onnx_test",
    srcs = ["onnx_test.cc"],
    linkopts = [
        "-lonnx",
        "-lonnx_proto",
    ],
    local_defines = [
        "ONNX_ML=1",
        "ONNX_NAMESPACE=onnx",
    ],
    tags = [
        "manual",
        "slow",
    ],
    deps = [
        "//tests/interop/manual:interop",
        "//tests/support:fixtures",
    ],
)

libtorch_test(
    name = "torch_test",
    srcs = ["torch_test.cc"],
    deps = [
        "//:datasets",
        "//examples/libtorch:network",
        "//tests/interop/manual:interop",
        "//tests/support:fixtures",
    ],
)

load("//bazel:rules.bzl", "stoker_test")

stoker_test(
    name = "tensor_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = ["//tests/support:fixtures"],
)

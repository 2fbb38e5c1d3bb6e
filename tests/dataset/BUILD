load("//bazel:rules.bzl", "stoker_test")

stoker_test(
    name = "dataset_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = ["//tests/support:fixtures"],
)

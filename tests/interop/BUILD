load("//bazel:rules.bzl", "stoker_test")

stoker_test(
    name = "interop_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = [
        "//:dlpack",
        "//tests/interop/manual:interop",
        "//tests/interop/manual:stages",
        "//tests/support:fixtures",
    ],
)

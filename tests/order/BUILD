load("//bazel:rules.bzl", "stoker_test")

stoker_test(
    name = "order_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = [
        "//lib/order",
        "//tests/support:fixtures",
    ],
)

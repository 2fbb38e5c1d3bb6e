load("//bazel:rules.bzl", "stoker_library", "stoker_test")

stoker_library(
    name = "fixtures",
    testonly = True,
    hdrs = ["fixtures.h"],
    visibility = [":__subpackages__"],
    deps = [
        "//:stoker",
        "@catch2//:catch2_main",
    ],
)

stoker_test(
    name = "interop_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":fixtures",
        "//:dlpack",
    ],
)

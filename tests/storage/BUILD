load("//bazel:rules.bzl", "stoker_library", "stoker_test")

stoker_test(
    name = "storage_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":files",
        "//:stoker",
        "//tests/support:fixtures",
    ],
)

stoker_library(
    name = "files",
    testonly = True,
    hdrs = ["files.h"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//tests/support:fixtures"],
)

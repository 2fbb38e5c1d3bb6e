load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "order",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = ["-ffp-contract=off"],  # An order is the same on every platform.
    visibility = [
        "//:__pkg__",
        "//lib/loader:__pkg__",
        "//lib/stages:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//lib/tensor"],
)

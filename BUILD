load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "stoker",
    deps = [
        "//include:headers",
        "//lib/dataset",
        "//lib/loader",
        "//lib/order",
        "//lib/storage",
        "//lib/tensor",
    ],
)

alias(
    name = "datasets",
    actual = "//datasets",
)

alias(
    name = "tool",
    actual = "//tools/stoker",
)

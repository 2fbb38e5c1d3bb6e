load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "stages",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = [
        "-ffp-contract=off",  # The same bits on every CPU.
        "-fno-trapping-math",  # Lets a loop compute both sides of a choice, and so vectorize.
    ],
    visibility = ["//:__subpackages__"],
    deps = [
        "//lib/loader",
        "//lib/order",
        "//lib/tensor",
    ],
)

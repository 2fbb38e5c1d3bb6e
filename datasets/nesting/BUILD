load("//bazel:rules.bzl", "stoker_library")

stoker_library(
    name = "nesting",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:__subpackages__"],
    deps = [
        "//:stoker",
        "@nlohmann_json//:json",
    ],
)

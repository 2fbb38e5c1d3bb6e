load("//bazel:rules.bzl", "stoker_binary", "stoker_library")

package(default_visibility = ["//visibility:public"])

# CLI11 takes long to optimize, and runs once.
stoker_library(
    name = "command_line",
    srcs = ["command_line.cc"],
    hdrs = [
        "command_line.h",
        "commands.h",
    ],
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    visibility = ["//visibility:private"],
    deps = [
        "//:stoker",
        "//datasets",
        "@cli11",
    ],
)

stoker_library(
    name = "run",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "command_line.*",
            "commands.h",
            "main.cc",
            "run.h",
        ],
    ),
    hdrs = ["run.h"],
    copts = ["-O1"],
    deps = [
        ":command_line",
        "//:stoker",
        "//datasets",
        "//datasets/nesting",
        "//datasets/patterns",
        "//datasets/preview",
        "//lib/profile:graphviz",
        "//tools/bench:measure",
        "@fmt",
        "@indicators",
        "@nlohmann_json//:json",
    ],
)

stoker_binary(
    name = "stoker",
    srcs = ["main.cc"],
    deps = [":run"],
)

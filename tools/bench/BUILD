load("//bazel:rules.bzl", "stoker_binary", "stoker_library")

stoker_library(
    name = "measure",
    srcs = [
        "bare_loop.cc",
        "measure.cc",
        "timing.cc",
        "warm.cc",
    ],
    hdrs = [
        "bare_loop.h",
        "measure.h",
        "spread.h",
        "timing.h",
        "warm.h",
    ],
    visibility = ["//tools:__subpackages__"],
    deps = [
        "//lib/loader",
        "@zstd",
    ],
)

stoker_library(
    name = "harness",
    srcs = [
        "report.cc",
        "workloads.cc",
    ],
    hdrs = [
        "report.h",
        "workloads.h",
    ],
    visibility = [":__subpackages__"],
    deps = [
        ":measure",
        "//datasets",
        "@fmt",
        "@nlohmann_json//:json",
    ],
)

stoker_binary(
    name = "bench",
    srcs = [
        "composed.cc",
        "in_memory.cc",
        "main.cc",
        "on_disk.cc",
        "sections.h",
    ],
    deps = [
        ":harness",
        ":measure",
        "//datasets",
        "@cli11",
        "@zstd",
    ],
)

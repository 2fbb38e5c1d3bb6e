load("//bazel:rules.bzl", "stoker_binary", "stoker_library")

stoker_library(
    name = "measure",
    srcs = [
        "bare_loop.cc",
        "measure.cc",
        "timing.cc",
    ],
    hdrs = [
        "bare_loop.h",
        "measure.h",
        "spread.h",
        "timing.h",
    ],
    visibility = ["//tools:__subpackages__"],
    deps = [
        "//lib/loader",
        "@zstd",
    ],
)

stoker_binary(
    name = "bench",
    srcs = [
        "composed.cc",
        "in_memory.cc",
        "main.cc",
        "on_disk.cc",
        "report.cc",
        "report.h",
        "sections.h",
        "workloads.cc",
        "workloads.h",
    ],
    deps = [
        ":measure",
        "//datasets",
        "@cli11",
        "@fmt",
        "@nlohmann_json//:json",
        "@zstd",
    ],
)

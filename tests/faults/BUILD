load("//bazel:rules.bzl", "stoker_library", "stoker_test")

package(default_testonly = True)

# The fuzzer uses this too, so it stays free of Catch2.
stoker_library(
    name = "specimen",
    srcs = [
        "forgery.cc",
        "specimen.cc",
    ],
    hdrs = [
        "forgery.h",
        "specimen.h",
    ],
    copts = ["-O1"],
    visibility = ["//tests/fuzz:__pkg__"],
    deps = [
        "//:stoker",
        "//lib/storage:format_cc_proto",
    ],
)

stoker_library(
    name = "cases",
    srcs = glob(["*_test.cc"]) + ["disk_spy.cc"],
    hdrs = ["disk_spy.h"],
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    linkopts = ["-Wl,--wrap=" + call for call in "fsync ftruncate mkdir open pwrite rename unlink".split(" ")],
    deps = [
        ":specimen",
        "//:datasets",
        "//:stoker",
        "//lib/storage:format_cc_proto",
        "//tests/storage:files",
    ],
)

stoker_test(
    name = "faults_test",
    size = "medium",
    env = {"TSAN_OPTIONS": "die_after_fork=0"},  # The children that get killed start threads.
    deps = [":cases"],
)

# Every byte and length, and the largest sizes. It needs 10 GiB of memory and 5 GiB of disk.
stoker_test(
    name = "exhaustive_test",
    size = "large",
    args = ["[slow]"],
    tags = ["slow"],
    deps = [":cases"],
)

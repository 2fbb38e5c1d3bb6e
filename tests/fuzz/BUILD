load("//bazel:rules.bzl", "stoker_binary")

# It links only with --config=fuzz; `./dev fuzz` builds and runs it.
stoker_binary(
    name = "fuzzer",
    testonly = True,
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    linkopts = ["-Wl,--wrap=mmap,--wrap=munmap"],
    tags = ["manual"],
    deps = [
        "//:datasets",
        "//:stoker",
        "//tests/faults:specimen",
    ],
)

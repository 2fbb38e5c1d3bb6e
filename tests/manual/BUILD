load("//bazel:examples.bzl", "cpp_examples")
load("//bazel:rules.bzl", "stoker_test")

cpp_examples(
    name = "readme",
    blocks = ["program"],
    page = "//:README.md",
)

cpp_examples(
    name = "cpp",
    blocks = [
        "writing",
        "reading",
        "loading",
        "padding",
        "resuming",
        "errors",
    ],
    page = "//:docs/cpp.md",
)

stoker_test(
    name = "manual_test",
    size = "small",
    srcs = ["manual_test.cc"],
    deps = [
        ":cpp",
        ":readme",
        "//tests/support:fixtures",
    ],
)

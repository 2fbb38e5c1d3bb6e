load("//bazel:rules.bzl", "stoker_test")

stoker_test(
    name = "loader_test",
    size = "medium",
    srcs = [
        "cold_test.cc",
        "collation_test.cc",
        "loading_test.cc",
        "resume_test.cc",
        "sampling_test.cc",
    ],
    deps = ["//tests/support:fixtures"],
)

# It replaces operator new, measures the heap and forks with threads running, none of which a sanitizer allows.
stoker_test(
    name = "process_test",
    size = "medium",
    srcs = ["process_test.cc"],
    tags = ["no-sanitizer"],
    deps = ["//tests/support:fixtures"],
)

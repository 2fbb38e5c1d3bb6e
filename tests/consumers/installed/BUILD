load("//bazel:rules.bzl", "stoker_binary")

# install_test.py builds this program against an install. This target puts it before the linters.
stoker_binary(
    name = "sum",
    srcs = ["sum.cc"],
    deps = ["//:stoker"],
)

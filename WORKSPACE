workspace(name = "stoker")

load("//bazel:deps.bzl", "stoker_deps")

stoker_deps()

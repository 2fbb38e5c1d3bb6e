workspace(name = "stoker")

load("//bazel:deps.bzl", "stoker_deps")
load("//bazel:nanobind.bzl", "nanobind")

stoker_deps()

nanobind(name = "nanobind")

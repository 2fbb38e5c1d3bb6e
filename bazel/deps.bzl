"""Declares Stoker's dependencies. Bazel looks for each only when a target needs it."""

load(":installed.bzl", "installed_library")
load(":libraries.bzl", "LIBRARIES")

def stoker_deps():
    """For a WORKSPACE: uses the installed copy of each library that the workspace has not already declared."""
    for name in LIBRARIES:
        if not native.existing_rule(name):
            installed_library(name = name, library = name)

def _installed_impl(_):
    for name, library in LIBRARIES.items():
        if not library.module:
            installed_library(name = name, library = name)

installed = module_extension(
    doc = "For MODULE.bazel: the libraries of the importers, the tool and the tests.",
    implementation = _installed_impl,
)

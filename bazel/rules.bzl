"""C++ rules with Stoker's flags, which must live here because a dependent workspace does not read our .bazelrc."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

_COPTS = [
    "-std=c++23",
    "-Wall",
    "-Wextra",
    "-Wno-missing-field-initializers",  # Options are structs that callers fill in part.
    "-Wno-sign-compare",
    "-fno-semantic-interposition",  # Position-independent code inlines as other code does.
]

def _optimize(level):
    return select({Label(":opt"): [level], "//conditions:default": []})

def stoker_library(name, copts = [], alwayslink = True, **kwargs):
    """A static library. `alwayslink` keeps in libstoker.so the functions that only users call."""
    cc_library(name = name, copts = _COPTS + _optimize("-O3") + copts, alwayslink = alwayslink, linkstatic = True, **kwargs)

def stoker_binary(name, copts = [], **kwargs):
    cc_binary(name = name, copts = _COPTS + _optimize("-O3") + copts, **kwargs)

def stoker_test(name, copts = [], deps = [], **kwargs):
    """A Catch2 test. Its own code is not optimized, since compiling it takes longer than running it."""
    cc_test(
        name = name,
        copts = _COPTS + _optimize("-O0") + ["-U_FORTIFY_SOURCE"] + copts,
        deps = deps + [Label("@catch2//:catch2_main")],
        linkstatic = True,
        **kwargs
    )

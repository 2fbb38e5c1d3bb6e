"""Programs that use Debian's libtorch-dev. It is large, so `//...` leaves them out."""

load(":rules.bzl", "stoker_binary", "stoker_test")

_ATTRIBUTES = {
    "copts": ["-isystem/usr/include/torch/csrc/api/include"],
    "linkopts": ["-ltorch_cpu", "-lc10"],
    "tags": ["manual", "slow"],
}

def libtorch_binary(name, **kwargs):
    stoker_binary(name = name, **(_ATTRIBUTES | kwargs))

def libtorch_test(name, **kwargs):
    stoker_test(name = name, **(_ATTRIBUTES | kwargs))

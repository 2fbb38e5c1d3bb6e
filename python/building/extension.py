"""Builds the extension with Bazel, for the Python that runs this.

Usage: extension.py          builds it into python/stoker
       extension.py flag     prints the flag that Bazel needs for it
"""

import filecmp
import os
import pathlib
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence

import nanobind
import numpy as np
from bundle import bundle

ROOT = pathlib.Path(__file__).resolve().parents[2]
NAME = "_native" + sysconfig.get_config_var("EXT_SUFFIX")


def headers_flag() -> str:
    folders = os.path.dirname(nanobind.__file__), sysconfig.get_path("include"), np.get_include()
    return "--repo_env=STOKER_PYTHON_HEADERS=" + ":".join(folders)


def build(startup: Sequence[str] = (), flags: Sequence[str] = (), links: str = "bazel-") -> pathlib.Path:
    # pip hides installed packages through PYTHONPATH, which must not reach the tools that ./dev installs.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = ["./dev", "bazel", *startup, "build", headers_flag(), f"--symlink_prefix={links}", *flags]
    subprocess.run([*command, "//python:_native.so"], cwd=ROOT, env=environment, check=True, stdout=sys.stderr)
    return ROOT / f"{links}bin/python/_native.so"


def build_apart(scratch: pathlib.Path) -> pathlib.Path:
    """Leaves no server running and nothing in the checkout. Returns a folder of what the package needs."""
    # pip puts the headers under /tmp, which Bazel's sandbox hides.
    built = build(["--batch", f"--output_base={scratch / 'bazel'}"], ["--spawn_strategy=local"], f"{scratch}/")
    bundle(built, scratch / "package" / NAME)
    return scratch / "package"


def build_in_place() -> None:
    built = build()
    extension = ROOT / "python/stoker" / NAME
    unbundled = extension.with_name("_libraries") / "unbundled"
    if not (extension.exists() and unbundled.exists() and filecmp.cmp(built, unbundled)):
        shutil.rmtree(unbundled.parent, ignore_errors=True)
        bundle(built, extension)
        shutil.copyfile(built, unbundled)


if __name__ == "__main__":
    if sys.argv[1:] == ["flag"]:
        print(headers_flag())
    else:
        build_in_place()

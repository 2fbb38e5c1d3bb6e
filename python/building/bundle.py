"""Gives the extension private copies of the libraries that it links.

Both their files and their symbols are renamed. A process often holds another protobuf, zstd or TBB, and one that
was loaded with RTLD_GLOBAL, as TensorFlow's is, would otherwise take over calls that were meant for ours.
"""

import os
import pathlib
import re
import shutil
import subprocess
import sysconfig
import tempfile

# What every Linux has, and a process must have only one of.
PLATFORM = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|mvec|stdc\+\+|gcc_s))\.so")
PREFIX = "stoker_"


def output(*command: str | pathlib.Path) -> str:
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    return subprocess.check_output(command, text=True, env={**os.environ, "PATH": path, "LC_ALL": "C"})


def defined_symbols(files: list[str]) -> set[str]:
    lines = output("nm", "--dynamic", "--defined-only", "--format=posix", *files).splitlines()
    return {words[0].partition("@")[0] for words in map(str.split, lines) if len(words) > 2 and words[1] != "A"}


def bundle(built: pathlib.Path, extension: pathlib.Path) -> None:
    """Writes `extension`, and the folder `_libraries` beside it."""
    linked = dict(re.findall(r"^\s*(\S+) => (/.*) \(0x", output("ldd", built), re.MULTILINE))
    private = {name: file for name, file in linked.items() if not PLATFORM.match(name)}
    symbols = defined_symbols(list(private.values()))
    symbols -= defined_symbols([file for name, file in linked.items() if name not in private])

    folder = extension.with_name("_libraries")
    folder.mkdir(parents=True)
    needs = [word for name in private for word in ("--replace-needed", name, PREFIX + name)]
    with tempfile.NamedTemporaryFile("w") as renames:
        renames.writelines(f"{symbol} {PREFIX}{symbol}\n" for symbol in sorted(symbols))
        renames.flush()
        for source, copy in [(built, extension), *((file, folder / (PREFIX + name)) for name, file in private.items())]:
            copy.unlink(missing_ok=True)  # A running process may have it mapped.
            shutil.copyfile(source, copy)
            output("patchelf", "--rename-dynamic-symbols", renames.name, copy)
            output("patchelf", *needs, "--set-soname", copy.name, copy)
            output("patchelf", "--set-rpath", "$ORIGIN/_libraries" if copy == extension else "$ORIGIN", copy)

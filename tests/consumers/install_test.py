"""Uses the result of `./dev install`."""

import os
import re

import pytest


@pytest.fixture
def program(root):
    return root / "tests/consumers/installed"


def test_a_program_builds_with_pkg_config(run, prefix, program, tmp_path):
    compile_it = 'g++ $(pkg-config --cflags --libs stoker) "$0" -o sum'
    run("sh", "-c", compile_it, program / "sum.cc", cwd=tmp_path, PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig"))
    assert run(tmp_path / "sum", tmp_path / "numbers") == "5050\n"
    assert re.search(r'"rows":\s*100\b', run(prefix / "bin/stoker", "info", "--json", tmp_path / "numbers"))


def test_a_program_builds_with_cmake(run, prefix, program, tmp_path):
    run("cmake", "-S", program, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    assert run(tmp_path / "sum", tmp_path / "numbers") == "5050\n"


def test_the_library_has_what_the_optional_headers_declare(run, prefix):
    defined = run("nm", "--dynamic", "--defined-only", "--demangle", prefix / "lib/libstoker.so")
    for name in ("append_arrow", "to_arrow", "to_dlpack", "from_dlpack"):
        assert f"stoker::{name}(" in defined


@pytest.mark.parametrize("file", ["bin/stoker", "lib/libstoker.so"])
def test_the_install_needs_only_system_libraries(run, prefix, file):
    found = re.findall(r"=> (not found|\S+)", run("ldd", prefix / file))
    assert found
    others = {os.path.basename(path) for path in found if not path.startswith(("/lib", "/usr/"))}
    assert others <= {"libstdc++.so.6", "libgcc_s.so.1"}  # The compiler's own may lie elsewhere.
    assert not re.search("RPATH|RUNPATH", run("readelf", "--dynamic", prefix / file))


def test_the_tool_and_the_package_have_one_version(run, prefix):
    version = run("pkg-config", "--modversion", prefix / "lib/pkgconfig/stoker.pc").strip()
    assert version in run(prefix / "bin/stoker", "--version").split()

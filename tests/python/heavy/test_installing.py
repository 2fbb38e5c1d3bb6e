"""The package as users get it: in a new environment, outside the checkout."""

import json
import sys

import pytest

LONG = 1800  # With an empty cache, an install compiles everything.


@pytest.fixture
def environment(run_command, tmp_path, monkeypatch):
    """The folder of a new environment's scripts."""
    monkeypatch.delenv("PYTHONPATH")
    monkeypatch.chdir(tmp_path)
    run_command([sys.executable, "-m", "venv", "venv"])
    return tmp_path / "venv/bin"


@pytest.fixture
def check_installed(environment, run_command, examples_in):
    def check():
        installed = json.loads(run_command([environment / "pip", "list", "--format=json"]).stdout)
        names = {package["name"].replace("-", "_") for package in installed}
        assert names - {"pip", "setuptools"} == {"stoker", "numpy", "ml_dtypes"}
        assert examples_in("README.md")
        run_command([environment / "python", "-c", "\n".join(examples_in("README.md"))])
        assert "pack" in run_command([environment / "stoker", "--help"]).stdout

        [package] = environment.parent.glob("lib/*/site-packages/stoker")
        assert (package / "py.typed").exists() and (package / "_native.pyi").exists()
        linked = run_command(["ldd", *package.glob("_native*.so")]).stdout.splitlines()
        outside = {line.split(".so")[0].strip() for line in linked if "=>" in line and str(package) not in line}
        assert outside <= {"libc", "libm", "libmvec", "libstdc++", "libgcc_s", "libdl", "libpthread", "librt"}

    return check


@pytest.mark.timeout(LONG)
def test_a_wheel_runs_the_readme(environment, check_installed, run_command, root, tmp_path):
    run_command([environment / "pip", "wheel", "--no-deps", root], timeout=LONG)
    run_command([environment / "pip", "install", *tmp_path.glob("stoker-*.whl")])
    check_installed()


@pytest.mark.timeout(LONG)
def test_an_install_from_git_runs_the_readme(environment, check_installed, run_command, root):
    run_command([environment / "pip", "install", f"git+{root.as_uri()}"], timeout=LONG)
    check_installed()

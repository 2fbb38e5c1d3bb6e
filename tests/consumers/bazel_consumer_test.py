"""Builds examples/pipeline, and a program with protobuf messages of its own, in each way that docs/install.md shows."""

import re
import shutil

import pytest

GIT_RULE = 'load("@bazel_tools//tools/build_defs/repo:git.bzl", "git_repository")\ngit_repository('


class Workspace:
    """A copy of the example. All cases share one, and so one Bazel server."""

    def __init__(self, run, root, folder):
        self.run, self.root = run, root
        self.path = folder / "pipeline"
        self.output_base = folder / "output"
        # Not optimizing halves the time to compile Stoker, and keeps its assertions.
        self.flags = self.base_flags = ["--compilation_mode=fastbuild"]
        shutil.copytree(root / "examples/pipeline", self.path, ignore=shutil.ignore_patterns("bazel-*"))
        shutil.copytree(root / "tests/consumers/own_messages", self.path / "tests/consumers/own_messages")

    def bazel(self, command, *args):
        startup = [self.root / "dev", "bazel", f"--output_base={self.output_base}"]
        return self.run(*startup, command, *self.flags, *args, cwd=self.path)

    def depend_on_stoker(self, file, replacements):
        text = (self.root / "examples/pipeline" / file).read_text()
        for old, new in replacements.items():
            text, count = re.subn(old, new, text, flags=re.MULTILINE)
            assert count == 1, old
        (self.path / file).write_text(text)


@pytest.fixture(scope="module")
def workspace(run, root, tmp_path_factory):
    workspace = Workspace(run, root, tmp_path_factory.mktemp("consumer"))
    yield workspace
    workspace.flags = []
    workspace.bazel("clean", "--expunge")


@pytest.fixture(scope="module", params=["bzlmod-checkout", "bzlmod-git", "workspace-checkout", "workspace-git"])
def consumer(request, workspace, root, git_remote, prefix):
    mode, origin = request.param.split("-")
    url, commit = git_remote
    place = f'path = "{root}"' if origin == "checkout" else f'remote = "{url}", commit = "{commit}"'
    edits = {r'path = "\.\./\.\."': place}
    if mode == "bzlmod":
        edits[r"\Z"] = 'bazel_dep(name = "protobuf", version = "33.6", repo_name = "com_google_protobuf")\n'
        if origin == "git":
            edits[r"^local_path_override\("] = "git_override("
        workspace.depend_on_stoker("MODULE.bazel", edits)
        workspace.flags = workspace.base_flags
    else:
        if origin == "git":
            edits[r"^local_repository\("] = GIT_RULE
        workspace.depend_on_stoker("WORKSPACE", edits)
        # Stoker's own build compiles the tool from WORKSPACE, so these cases pack with the installed one.
        (workspace.path / "tool").mkdir(exist_ok=True)
        (workspace.path / "tool/BUILD").write_text('exports_files(["stoker"])')
        shutil.copy(prefix / "bin/stoker", workspace.path / "tool")
        workspace.flags = [*workspace.base_flags, "--noenable_bzlmod", "--@stoker//bazel:pack_tool=//tool:stoker"]
    return workspace


def test_the_example_classifies_over_80_percent_of_the_test_set(consumer):
    output = consumer.bazel("run", "//:train")
    assert float(re.search(r"test accuracy: ([\d.]+)%", output)[1]) > 80


def test_a_program_with_its_own_messages_links_one_protobuf_runtime(consumer, run, tmp_path):
    assert consumer.bazel("run", "//tests/consumers/own_messages", tmp_path / "notes") == "a message of my own\n"
    program = consumer.path / "bazel-bin/tests/consumers/own_messages/own_messages"
    shared = re.findall(r"^\s*libprotobuf\S*", run("ldd", program), flags=re.MULTILINE)
    static = re.findall(r"MessageLite::SerializeAsString\b", run("nm", "--demangle", "--defined-only", program))
    assert len(shared + static) == 1


def test_the_core_needs_only_its_five_libraries(consumer, root):
    libraries = re.findall(r'^    "([^"]+)": _library', (root / "bazel/libraries.bzl").read_text(), flags=re.MULTILINE)
    targets = consumer.bazel("cquery", 'kind("cc_library", deps(@stoker//:stoker))')
    repositories = {name.replace("com_google_", "") for name in re.findall(r"[@~]([\w.]+)(?=[~/])", targets)}
    needed = repositories & {name.replace("com_google_", "") for name in libraries}
    assert needed == {"boost.interprocess", "onetbb", "protobuf", "xxhash", "zstd"}

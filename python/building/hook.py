"""Adds the extension to the wheel that Hatchling makes."""

import pathlib
import sys
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

sys.path.insert(0, str(pathlib.Path(__file__).parent))

import extension


class BazelHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        build_data.update(pure_python=False, infer_tag=True)
        if version == "editable":
            extension.build_in_place()
        else:
            build_data["force_include"][str(extension.build_apart(pathlib.Path(self._scratch.name)))] = "stoker"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

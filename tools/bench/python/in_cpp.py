"""The C++ loader's rate and the gather limit, from `stoker bench`."""

import json
import subprocess
from pathlib import Path
from typing import NamedTuple


class Rates(NamedTuple):
    loader: float
    limit: float


def in_cpp(tool: str, dataset: Path, batch_size: int) -> Rates:
    options = [f"--batch-size={batch_size}", "--shuffle=global", "--collate=stack", "--json"]
    report = json.loads(subprocess.check_output([tool, "bench", dataset, *options]))
    return Rates(report["rows_per_second"], report["limit_rows_per_second"])

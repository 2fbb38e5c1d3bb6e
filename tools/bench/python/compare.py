"""Does the same work with Stoker and with other loaders, in turn. Run it with `./dev bench --peers`.

Each peer gets an environment of its own, and the fastest of the settings in its module. One that packs slowly gets as
many rows as it packs in the time allowed, and so loads a smaller dataset than Stoker does.
"""

import argparse
import contextlib
import functools
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

import charts
import report
from in_cpp import in_cpp
from peers import PEERS
from prepare import prepare
from process import ContenderError, Process
from warm import lock_in_memory
from workloads import BATCH_SIZES

PYTHON_SH = Path(__file__).parents[2] / "dev/python.sh"


def install(module: str) -> tuple[Path, str]:
    """The peer's Python, and its version."""
    peer = PEERS[module]
    # The harness needs NumPy, and not every peer brings it.
    done = subprocess.run([PYTHON_SH, "peer", *peer.requirements, "numpy"], capture_output=True, text=True)
    if done.returncode != 0:
        raise ContenderError(f"{done.stderr}\nit would not install")
    python = Path(done.stdout.strip(), "bin/python")
    asking = f"import importlib.metadata as m; print(m.version({peer.requirements[0]!r}))"
    return python, subprocess.check_output([python, "-c", asking], text=True).strip()


def start(process: Process, pack_seconds: float | None, seconds: float) -> dict[str, Any]:
    result = process.ask("pack", pack_seconds) | process.ask("choose", seconds)
    imported = process.private_bytes()
    result |= process.ask("open", result["setting"], 3 * seconds)
    process.ask("run", seconds / 2, watch_memory=True)
    return result | {"peak_bytes": max(process.peak_bytes - imported, 0)} | process.ask("check")


def timed_run(process: Process, seconds: float) -> tuple[float, float]:
    """Rows a second, and CPU seconds a row."""
    before = process.cpu_seconds()
    timing = process.ask("run", seconds)
    return timing["rows_per_second"], (process.cpu_seconds() - before) / timing["rows"]


def summary(runs: list[tuple[float, float]]) -> dict[str, Any]:
    rates, costs = zip(*runs, strict=True)
    return {"rows_per_second": statistics.median(rates), "cpu_seconds_per_row": statistics.median(costs)}


def measure(workload: str, args: argparse.Namespace) -> list[dict[str, Any]]:
    ragged = prepare(args.data, workload).ragged
    results, all_our_runs = [], []
    with contextlib.ExitStack() as whole:
        ours = Process(sys.executable, "ours", workload, args.data, whole)
        our_result = start(ours, None, args.seconds)
        for module in args.only.split(","):
            result: dict[str, Any] = {"contender": module}
            try:
                if ragged and not PEERS[module].takes_ragged:
                    raise ContenderError("it cannot pad ragged rows")
                python, result["version"] = install(module)
                with contextlib.ExitStack() as stack:
                    theirs = Process(python, module, workload, args.data, stack)
                    result |= start(theirs, args.pack_seconds, args.seconds)
                    pairs = [
                        (timed_run(ours, args.seconds / 2), timed_run(theirs, args.seconds)) for _ in range(args.runs)
                    ]
                ratios = [our_run[0] / their_run[0] for our_run, their_run in pairs]
                result |= summary([pair[1] for pair in pairs])
                result |= {"ratio": statistics.median(ratios), "low": min(ratios), "high": max(ratios)}
                all_our_runs += [pair[0] for pair in pairs]
            except ContenderError as error:
                print(f"{module} on {workload}: {error}", file=sys.stderr)
                result["failure"] = str(error).splitlines()[-1]
            results.append(result)
        _locked = lock_in_memory(args.data / workload)
        limit = functools.partial(in_cpp, args.tool, args.data / workload, BATCH_SIZES[workload])
        shares = [timed_run(ours, args.seconds)[0] / limit().limit for _ in range(args.runs)]
        our_result["of_limit"] = statistics.median(shares)
        our_result |= {"contender": "ours"} | summary(all_our_runs or [timed_run(ours, args.seconds)])
    return [our_result, *results]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="where the workloads are packed and kept")
    parser.add_argument("--tool", required=True, help="the stoker binary")
    parser.add_argument("--workloads", default=",".join(BATCH_SIZES))
    parser.add_argument("--only", default=",".join(PEERS), help="the peers to run")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.4, help="the length of a run")
    parser.add_argument("--pack-seconds", type=float, default=3, help="about the most that a peer may pack for")
    parser.add_argument("--json", type=Path, help="a file for the results; those of other workloads in it stay")
    parser.add_argument("--chart", type=Path, help="an SVG or PNG file to draw them in")
    args = parser.parse_args()

    results = json.loads(args.json.read_text()) if args.json and args.json.exists() else {}
    for workload in filter(None, args.workloads.split(",")):
        results[workload] = measure(workload, args)
        print(report.table(workload, results[workload]), flush=True)
        if args.json:
            args.json.write_text(json.dumps(results, indent=1))
    if args.chart:
        charts.peers(dict(sorted(results.items())), args.chart)


if __name__ == "__main__":
    main()

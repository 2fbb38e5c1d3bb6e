"""Draws the benchmarks' results. As a program, it draws the C++ benchmark's JSON from its input into a file."""

import json
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from peers import PEERS
from report import TITLES, Result, label, short

OURS, OTHERS, FAINT = "#d9480f", "#495057", "#adb5bd"


def save(figure: Figure, path: Path) -> None:
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def peers(results: dict[str, list[Result]], path: Path) -> None:
    """A panel for each workload, with bars on a linear scale."""
    rates = {
        name: {each["contender"]: each.get("rows_per_second") for each in found} for name, found in results.items()
    }
    first = next(iter(rates.values()))
    contenders = sorted(first, key=lambda contender: first[contender] or 0)
    colors = [OURS if name == "ours" else OTHERS if PEERS[name].is_library else FAINT for name in contenders]

    figure = Figure((2 + 1.9 * len(rates), 1 + 0.27 * len(contenders)), layout="constrained")
    panels = figure.subplots(1, len(rates), sharey=True, squeeze=False)[0]
    for panel, (workload, found) in zip(panels, rates.items(), strict=True):
        values = [found.get(contender) or 0 for contender in contenders]
        bars = panel.barh(list(map(label, contenders)), values, color=colors)
        panel.bar_label(bars, [short(value) if value else "n/a" for value in values], padding=3, fontsize=9)
        panel.set(xlim=(0, 1.4 * max(values)), xticks=[])
        panel.set_title(f"{workload}: {TITLES[workload]}", loc="left", fontsize=10, fontweight="bold")
        panel.tick_params(left=False)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    figure.supxlabel("Rows a second from Python: warm, shuffled and stacked.   * does not shuffle globally", fontsize=9)
    save(figure, path)


def limits(results: list[Result], path: Path) -> None:
    """A bar for each ratio to a limit, with a mark at its target."""
    rows = [row for row in reversed(results) if row["against"] in ("gather limit", "bare zstd loop", "direct read")]
    figure = Figure((9, 1 + 0.22 * len(rows)), layout="constrained")
    panel = figure.subplots()
    names = ["{section} {workload}, {variant}, {threads} threads".format(**row) for row in rows]
    panel.bar_label(panel.barh(names, [row["ratio"] for row in rows], color=OURS), fmt="%.2f", padding=3)
    panel.scatter([row.get("target", float("nan")) for row in rows], names, marker="|", color="black", label="target")
    panel.axvline(1, color=FAINT)
    panel.set(xlabel="Stoker's rate, as a share of the machine's limit", ymargin=0.01)
    panel.legend()
    save(figure, path)


if __name__ == "__main__":
    limits(json.load(sys.stdin)["results"], Path(sys.argv[1]))

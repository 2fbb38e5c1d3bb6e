"""The comparison with peers, as a Markdown table."""

from typing import Any

from peers import PEERS

Result = dict[str, Any]

TITLES = {"A": "Small images", "B": "Token rows", "C": "Large images", "D": "Padded documents", "E": "Tabular rows"}
# The least that Stoker's rate should be, over the fastest library's and over the fastest gather by hand.
TARGETS = {"A": (5, 1.5), "B": (2, 1.5), "C": (2, 1.5), "D": (2, 1.5), "E": (5, 1.5)}


def label(contender: str) -> str:
    return "Stoker" if contender == "ours" else PEERS[contender].label + "*" * (not PEERS[contender].is_global)


def short(number: float) -> str:
    unit, suffix = (1e6, " M") if number >= 999_500 else (1e3, " k") if number >= 999.5 else (1, "")
    return f"{number / unit:.3g}{suffix}"


def table(workload: str, results: list[Result]) -> str:
    lines = [
        f"\n{workload}: {TITLES[workload]}\n",
        "| | Rows/s | Stoker is | First epoch, rows/s | First batch, ms | CPU ns a row | Peak MB | Disk bytes a row "
        "| Packing, rows/s | Rows | Setting |",
        "|---" * 11 + "|",
    ]
    for result in sorted(results, key=lambda result: -result.get("rows_per_second", 0)):
        cells = [f"{label(result['contender'])} {result.get('version', '')}".strip()]
        if "failure" in result:
            cells += [""] * 9 + [result["failure"]]
        else:
            cells += [
                short(result["rows_per_second"]),
                "{ratio:.1f}x ({low:.1f} to {high:.1f})".format(**result) if "ratio" in result else "",
                short(result["first_epoch_rows_per_second"]),
                f"{result['first_batch_seconds'] * 1e3:,.1f}",
                f"{result['cpu_seconds_per_row'] * 1e9:,.0f}",
                f"{result['peak_bytes'] / 1e6:,.0f}",
                f"{result['disk_bytes_per_row']:,.0f}",
                short(result["packing_rows_per_second"]),
                short(result["rows"]),
                result["setting"],
            ]
        lines.append(f"| {' | '.join(cells)} |")
    lines.append("\n* does not shuffle globally.")
    for is_library, target in zip((True, False), TARGETS[workload], strict=True):
        rivals = [
            result for result in results if "ratio" in result and PEERS[result["contender"]].is_library == is_library
        ]
        if best := min(rivals, key=lambda result: result["ratio"], default=None):
            verdict = "" if best["ratio"] >= target else " MISSED"
            lines.append(f"{best['ratio']:.2f} times {label(best['contender'])}; target {target}{verdict}.")
    share = results[0]["of_limit"]
    lines.append(f"{share:.2f} of the gather limit. Where a target above is past the limit, 0.85 of it is the target.")
    return "\n".join(lines)

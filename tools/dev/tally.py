"""Usage: tally.py REPORTS STEP=STATUS...

Counts the test cases in each step's report, and fails if any failed. A step or test program that failed with no
failed case to show for it, such as a linter, a build error or a crash, counts as one failure.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree

Results = dict[str, bool]  # From a case's name to whether it passed.


def junit_cases(report: Path) -> Iterator[tuple[str, bool]]:
    try:
        cases = ElementTree.parse(report).iter("testcase")
    except (OSError, ElementTree.ParseError):
        return
    for case in cases:
        passed = case.find("failure") is None and case.find("error") is None
        if not passed or case.find("skipped") is None:
            yield f"{case.get('classname', '')} {case.get('name')}", passed


def bazel_results(events: Path) -> Results:
    results: Results = {}
    for event in map(json.loads, events.read_text().splitlines()):
        if run := event.get("testResult"):
            label = event["id"]["testResult"]["label"]
            cases: Results = {}
            for output in run.get("testActionOutput", []):
                if output["name"] == "test.xml":
                    for name, passed in junit_cases(Path(unquote(urlparse(output["uri"]).path))):
                        # Catch2 reports each section of a case apart, as "case/section".
                        case = f"{label} {name.partition(' ')[2].partition('/')[0]}"
                        cases[case] = passed and cases.get(case, True)
            results |= with_outcome(cases, label, run["status"] == "PASSED")
    return results


def with_outcome(results: Results, name: str, passed: bool) -> Results:
    return results | {name: False} if not passed and all(results.values()) else results


def main(reports: Path, steps: list[str]) -> int:
    outcomes: list[bool] = []
    for step, status in (argument.split("=") for argument in steps):
        events = reports / f"{step}.json"
        results = bazel_results(events) if events.exists() else dict(junit_cases(reports / f"{step}.xml"))
        for name, passed in with_outcome(results, "see its output above", status == "0").items():
            outcomes.append(passed)
            if not passed:
                print(f"FAILED {step}: {name}")
    print(f"{outcomes.count(True)} passed, {outcomes.count(False)} failed")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))

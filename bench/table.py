"""Write a recorded run into docs/performance.md and its chart."""

import argparse
import json
import re
from pathlib import Path

from bench.chart import chart
from bench.harness import report
from bench.tile.folder import ROOT
from bench.tile.programs import PROGRAMS

PAGE = ROOT / "docs" / "performance.md"
CHART = PAGE.with_suffix(".svg")
RECORDED = ROOT / "bench" / "results" / "h100.json"
_SECTION = re.compile(r"(<!-- begin bench\.table -->\n).*?(<!-- end bench\.table -->)", re.DOTALL)
_INCLUDED_PROGRAM = re.compile(r'^#include "(.*\.cu)"', re.MULTILINE)
# As clang-format leaves it: on one line, or down to a brace in the first column.
_DEVICE_FUNCTION = re.compile(
    r"^(?:(?:template|\[\[| {2,}\w+ =).*\n)*(?:__tile\w*|__device__) (?:.*}$|(?s:.*?)^})",
    re.MULTILINE,
)


def device_lines(source: Path) -> int:
    """Count the lines of kernels and their helpers, without comments and blank ones."""
    text = source.read_text()
    lines = [line.strip() for code in _DEVICE_FUNCTION.findall(text) for line in code.splitlines()]
    included = [source.parent / name for name in _INCLUDED_PROGRAM.findall(text)]
    own = sum(bool(line) and not line.startswith("//") for line in lines)
    return own + sum(map(device_lines, included))


def _source_link(workload: str) -> str:
    if workload not in PROGRAMS:
        return ""
    source = PROGRAMS[workload].source
    return f"[{device_lines(source)}](../{source.relative_to(ROOT)})"


def page_with(results: Path) -> str:
    """Return the page's text with the table of this run."""
    table = report.summary(json.loads(results.read_text()), _source_link)
    return _SECTION.sub(lambda match: f"{match[1]}{table}\n{match[2]}", PAGE.read_text())


def main() -> None:
    """Rewrite the page in place, and the chart."""
    parser = argparse.ArgumentParser(prog="python3 -m bench.table", description=__doc__)
    parser.add_argument("results", type=Path, nargs="?", default=RECORDED)
    results = parser.parse_args().results
    PAGE.write_text(page_with(results))
    CHART.write_text(chart(json.loads(results.read_text())))


if __name__ == "__main__":
    main()

"""Record runs in bench/results, and write the records into docs/performance.md and its chart."""

import argparse
import re
from pathlib import Path

from bench.chart import chart
from bench.harness import records, report
from bench.tile.folder import ROOT
from bench.tile.programs import PROGRAMS

PAGE = ROOT / "docs" / "performance.md"
CHART = PAGE.with_suffix(".svg")
_SECTION = re.compile(
    r"(<!-- begin (bench\.table(?: field)?) -->\n).*?(<!-- end \2 -->)", re.DOTALL
)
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


def page() -> str:
    """Return the page's text with the tables of the records."""
    tables = {
        "bench.table": report.summary(records.load(records.TUNED), _source_link),
        "bench.table field": report.summary(records.load(records.FIELD), _source_link),
    }
    return _SECTION.sub(lambda match: f"{match[1]}{tables[match[2]]}\n{match[3]}", PAGE.read_text())


def main() -> None:
    """Record the runs, and rewrite the page and the chart in place."""
    parser = argparse.ArgumentParser(prog="python3 -m bench.table", description=__doc__)
    parser.add_argument("runs", type=Path, nargs="*", metavar="RUN", help="from bench.measure")
    for path in parser.parse_args().runs:
        try:
            records.record(records.load(path))
        except (OSError, ValueError) as error:
            parser.error(f"{path}: {error}")
    PAGE.write_text(page())
    CHART.write_text(chart(records.load(records.TUNED)))


if __name__ == "__main__":
    main()

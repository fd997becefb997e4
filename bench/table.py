"""Write a recorded run into docs/performance.md."""

import argparse
import json
import re
from pathlib import Path

from bench.harness import report
from bench.tile.folder import ROOT

PAGE = ROOT / "docs" / "performance.md"
RECORDED = ROOT / "bench" / "results" / "h100.json"
_SECTION = re.compile(r"(<!-- begin bench\.table -->\n).*?(<!-- end bench\.table -->)", re.DOTALL)


def page_with(results: Path) -> str:
    """Return the page's text with the table of this run."""
    table = report.summary(json.loads(results.read_text()))
    return _SECTION.sub(lambda match: f"{match[1]}{table}\n{match[2]}", PAGE.read_text())


def main() -> None:
    """Rewrite the page in place."""
    parser = argparse.ArgumentParser(prog="python3 -m bench.table", description=__doc__)
    parser.add_argument("results", type=Path, nargs="?", default=RECORDED)
    PAGE.write_text(page_with(parser.parse_args().results))


if __name__ == "__main__":
    main()

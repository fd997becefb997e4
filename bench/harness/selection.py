"""The `--only` option."""

import argparse
import re

from bench.tile.programs import PROGRAMS


def add_only_option(parser: argparse.ArgumentParser) -> None:
    """Declare the option."""
    parser.add_argument(
        "--only",
        metavar="PATTERN",
        default="",
        help="regular expression to search in NAME and in GROUP/NAME, such as ^field or ^tuned",
    )


def select(parser: argparse.ArgumentParser, pattern: str) -> list[str]:
    """Return the workloads that match; end with a usage error if there are none."""
    try:
        search = re.compile(pattern).search
    except re.error as error:
        parser.error(f"--only: {error}")
    chosen = [n for n, program in PROGRAMS.items() if search(n) or search(f"{program.group}/{n}")]
    if not chosen:
        parser.error(f"--only matches none of: {', '.join(PROGRAMS)}")
    return chosen

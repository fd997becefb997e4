"""The `--only` option."""

import argparse
import re
from collections.abc import Collection


def add_only_option(parser: argparse.ArgumentParser) -> None:
    """Declare the option."""
    parser.add_argument(
        "--only", metavar="PATTERN", default="", help="regular expression to search in the names"
    )


def select(parser: argparse.ArgumentParser, pattern: str, names: Collection[str]) -> list[str]:
    """Return the names that match; end with a usage error if there are none."""
    try:
        chosen = [name for name in names if re.search(pattern, name)]
    except re.error as error:
        parser.error(f"--only: {error}")
    if not chosen:
        parser.error(f"--only matches none of: {', '.join(names)}")
    return chosen

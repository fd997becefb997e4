"""Tuning configurations."""

from collections.abc import Sequence
from typing import Any

Config = dict[str, Any]


def configs(names: str, *rows: Sequence[Any]) -> list[Config]:
    """Build a list of configurations from space-separated names and rows of values."""
    return [dict(zip(names.split(), row, strict=True)) for row in rows]

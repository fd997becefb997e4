"""What helps to write a kernel's arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tile2cu._adapters import plain_number


@dataclass(frozen=True)
class Strided:
    """Gives a pointer parameter an array that is not contiguous."""

    array: Any


@dataclass(frozen=True)
class Address:
    """Gives a pointer parameter this number, unchecked."""

    value: int


def blocks(length: int, tile_length: int) -> int:
    """Return how many tiles cover `length` elements."""
    # NumPy's integers would wrap around.
    length, tile_length = plain_number(length), plain_number(tile_length)
    return (length + tile_length - 1) // tile_length


def parameter_names(description: Mapping[str, Any]) -> list[str]:
    """Return what a call gives, in order. The grid gives way to a parameter of its name."""
    names = [each["name"] for each in description["parameters"]]
    return ["grid_" if "grid" in names else "grid"] * description["takes_grid"] + names


def in_order(
    owner: str, names: Sequence[str], values: Sequence[Any], named: Mapping[str, Any]
) -> tuple[Any, ...]:
    """Return a call's arguments by position."""
    rest = names[len(values) :]
    for name in named:
        if name not in rest:
            problem = "twice" if name in names else f"but takes only {', '.join(names)}"
            raise TypeError(f"{owner}: got '{name}' {problem}")
    for name in rest:
        if name not in named:
            raise TypeError(f"{owner}: '{name}' is missing")
    return (*values, *[named[name] for name in rest])


def without_keywords(
    description: Mapping[str, Any], values: Sequence[Any], named: Mapping[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return a kernel's arguments by position, and the stream by its name."""
    others = dict(named)
    stream = {"stream": others.pop("stream", None)}
    return in_order(description["name"], parameter_names(description), values, others), stream

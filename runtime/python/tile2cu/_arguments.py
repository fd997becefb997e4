"""What helps to write a kernel's arguments."""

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

"""What helps to write a kernel's arguments."""

from dataclasses import dataclass
from typing import Any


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
    return (length + tile_length - 1) // tile_length

"""Element types, and what is known of a value.

Every value is a whole number in a known range. An operation is used only where that range shows its
result to be exact and defined, so any order of summation gives the same bits. Only
features/fractions.py computes with other numbers.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

Shape = tuple[int, ...]


class Range(NamedTuple):
    low: int
    high: int

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)

    def covers(self, other: "Range") -> bool:
        return self.low <= other.low and other.high <= self.high

    def joined(self, other: "Range") -> "Range":
        return Range(min(self.low, other.low), max(self.high, other.high))

    def clipped(self, other: "Range") -> "Range":
        return Range(max(self.low, other.low), min(self.high, other.high))

    def plus(self, other: "Range") -> "Range":
        return Range(self.low + other.low, self.high + other.high)

    def negated(self) -> "Range":
        return Range(-self.high, -self.low)

    def times(self, other: "Range") -> "Range":
        products = [a * b for a in self for b in other]
        return Range(min(products), max(products))

    def summed(self, count: int) -> "Range":
        """The range of a sum of up to `count` terms."""
        return self.times(Range(0, count))


def around_zero(magnitude: int) -> Range:
    return Range(-magnitude, magnitude)


ZERO, BIT = Range(0, 0), Range(0, 1)


@dataclass(frozen=True)
class Element:
    name: str
    size: int
    exact: Range
    is_floating: bool = False
    has_arithmetic: bool = True
    literal_form: str = ""

    @property
    def wraps(self) -> bool:
        return self.exact.low == 0 and self.has_arithmetic

    @property
    def is_integer(self) -> bool:
        return self.has_arithmetic and not self.is_floating

    def literal(self, number: int) -> str:
        converted = "ct::element_cast<{1}>({0})" if self.is_floating else "{1}({0})"
        return (self.literal_form or converted).format(number, self.name)


def _signed(name: str, size: int, form: str = "") -> Element:
    # Without the lowest value, whose negation overflows.
    return Element(name, size, around_zero(2 ** (8 * size - 1) - 1), literal_form=form)


def _unsigned(name: str, size: int, form: str = "") -> Element:
    return Element(name, size, Range(0, 2 ** (8 * size) - 1), literal_form=form)


BOOL = Element("bool", 1, BIT, has_arithmetic=False)
I8, I16 = _signed("i8", 1), _signed("i16", 2)
I32, I64 = _signed("int", 4, "{0}"), _signed("i64", 8, "{0}LL")
U8, U16 = _unsigned("u8", 1), _unsigned("u16", 2)
U32, U64 = _unsigned("u32", 4, "{0}u"), _unsigned("u64", 8, "{0}ULL")
F16 = Element("f16", 2, around_zero(2048), True)
BF16 = Element("bf16", 2, around_zero(256), True)
# Two bits are kept spare for the tensor cores, which truncate while they align the terms.
F32 = Element("float", 4, around_zero(2**22), True, literal_form="{0}.0f")
F64 = Element("double", 8, around_zero(2**50), True, literal_form="{0}.0")
TF32 = Element("tf32", 4, around_zero(2048), True, has_arithmetic=False)
E4M3 = Element("e4m3", 1, around_zero(16), True, has_arithmetic=False)
E5M2 = Element("e5m2", 1, around_zero(8), True, has_arithmetic=False)

INTEGERS = (I8, U8, I16, U16, I32, U32, I64, U64)
FLOATS = (F16, BF16, F32, F64)
FP8 = (E4M3, E5M2)


@dataclass(frozen=True)
class Value:
    """A C++ expression without effects. A scalar has no shape."""

    text: str
    element: Element
    shape: Shape | None
    range: Range

    def __str__(self) -> str:
        return self.text

    def written(self, text: str, **changes) -> "Value":
        return replace(self, text=text, **changes)


def constant(number: int, element: Element = I32) -> Value:
    return Value(element.literal(number), element, None, Range(number, number))


def commas(items) -> str:
    return ", ".join(map(str, items))


def shape_type(shape) -> str:
    return f"ct::shape<{commas(shape)}>"


def tile_type(element: Element, shape: Shape) -> str:
    return f"ct::tile<{element.name}, {shape_type(shape)}>"


def with_length(shape: Shape, axis: int, length: int) -> Shape:
    return (*shape[:axis], length, *shape[axis + 1 :])


def broadcasts_to(source: Shape, target: Shape) -> bool:
    pairs = zip(reversed(source), reversed(target), strict=False)
    return len(source) <= len(target) and all(a in (1, b) for a, b in pairs)


def cast(value: Value, element: Element) -> Value:
    if value.element == element:
        return value
    return value.written(f"ct::element_cast<{element.name}>({value})", element=element)


def fitted(value: Value, element: Element, allowed: Range) -> Value:
    """`value` as an `element` in the range `allowed`; a remainder keeps it sensitive to errors."""
    allowed = allowed.clipped(element.exact)
    if allowed.covers(value.range):
        return cast(value, element)
    bound = min(-allowed.low, allowed.high)
    is_symmetric = bound > 0 and value.range.low < 0
    is_wide = max(value.range.magnitude, allowed.magnitude) >= I32.exact.high
    signed, unsigned = (I64, U64) if is_wide else (I32, U32)
    if is_symmetric:
        text = f"({cast(value, signed)} % {signed.literal(min(bound + 1, signed.exact.high))})"
        return cast(value.written(text, element=signed, range=around_zero(bound)), element)
    low = max(allowed.low, 0)
    whole = cast(cast(value, signed) if value.element.is_floating else value, unsigned)
    text = f"{whole} % {unsigned.literal(min(allowed.high - low + 1, unsigned.exact.high))}"
    text += f" + {unsigned.literal(low)}" if low else ""
    result = value.written(f"({text})", element=unsigned, range=Range(low, allowed.high))
    return cast(result, element)

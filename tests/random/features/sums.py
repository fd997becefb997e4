"""Sums of widened pixels, their products and their differences; block matching; sliding windows."""

from math import prod

from tests.random.builder import Builder, step
from tests.random.features.elementwise import computes
from tests.random.features.reductions import sum_range, summable
from tests.random.values import (
    F32,
    I32,
    I64,
    INTEGERS,
    Element,
    Range,
    Shape,
    Value,
    around_zero,
    commas,
    shape_type,
    with_length,
)

PIXELS = [element for element in INTEGERS if element.size <= 2]
TERMS = ["{0} * {1}", "ct::abs({0} - {1})", "({0} - {1}) * ({0} - {1})", "{0} * {0}"]
TERMS += ["ct::max({0}, {1}) - ct::min({0}, {1})"]


def _pixels(b: Builder, shapes: list[Shape], total: Element, count: int) -> tuple[list[str], Range]:
    """Widened tiles, and the range of a sum of `count` terms of two of them."""
    top = int((min(total.exact.high, 2**40) // count) ** 0.5) // 2
    first = b.pick(PIXELS)
    elements = [first, b.pick([first, first, b.pick(PIXELS)])]
    tiles = [
        b.tile(element, shape, Range(max(element.exact.low, -top), min(element.exact.high, top)))
        for element, shape in zip(elements, shapes, strict=True)
    ]
    texts = [f"ct::element_cast<{total.name}>({tile})" for tile in tiles]
    return texts, around_zero(4 * top * top * count)


@step(2)
def sum_of_terms(b: Builder) -> None:
    shape, total = b.any_tile(min_rank=1).shape, b.pick([I32, I32, I64, F32])
    other = b.pick([shape, shape, with_length(shape, b.random.randrange(len(shape)), 1)])
    is_whole = b.style.is_extended and b.chance(0.5)
    tiles, reach = _pixels(b, [shape, other], total, prod(shape) if is_whole else shape[-1])
    terms = f"[](auto p, auto q) {{ return {b.pick(TERMS).format('p', 'q')}; }}({commas(tiles)})"
    if is_whole:
        b.let(Value(f"ct::sum({terms})", total, None, reach))
    else:
        axis = len(shape) - 1
        b.let(Value(f"ct::sum<{axis}>({terms})", total, with_length(shape, axis, 1), reach))


@step(1)
def match_blocks(b: Builder) -> None:
    """The best score among the shifts of a window."""
    if not b.style.is_extended:
        return
    shape, total = b.any_tile(min_rank=1).shape, b.pick([I32, F32])
    axis, shifts = b.random.randrange(len(shape)), b.pick([4, 8, 9, 17])
    if prod(shape) // shape[axis] * shifts > 4096:
        return
    halo = with_length(shape, axis, shape[axis] + shifts - 1)
    tiles, reach = _pixels(b, [shape, halo], total, prod(shape))
    offsets = commas("shift" if each == axis else "0" for each in range(len(shape)))
    body = (
        f"{total.name} best = 0; for (int shift = 0; shift < {shifts}; ++shift) {{ "
        f"auto q = tx::window<{shape_type(shape)}>(halo, {offsets}); "
        f"const {total.name} score = ct::sum({b.pick(TERMS).format('p', 'q')}); "
        "best = shift % 3 == 0 || score < best ? score : best; } return best;"
    )
    b.let(Value(f"[](auto p, auto halo) {{ {body} }}({commas(tiles)})", total, None, reach))


@step(1.5)
def slide(b: Builder) -> None:
    x = b.any_tile(min_rank=1, accepts=computes)
    if not b.style.is_extended:
        return
    axis, kind = b.random.randrange(len(x.shape)), b.pick(["sum", "min", "max"])
    length = x.shape[axis]
    width = b.pick([b.between(1, length), b.between(1, min(length, 12)), length // 2 + 1])
    result = x
    if kind == "sum":
        x = summable(x, width)
        is_widened = x.element in PIXELS
        reach = x.range.summed(width) if is_widened else sum_range(x, width)
        result = x.written("", element=I32 if is_widened else x.element, range=reach)
    shape = with_length(x.shape, axis, length - width + 1)
    b.let(result.written(f"tx::sliding_{kind}<{axis}, {width}>({x})", shape=shape))

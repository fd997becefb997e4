"""Chains of small filters, each on windows of the one before."""

from math import prod

from tests.random.builder import Builder, step
from tests.random.features.memory import store_to_new_array
from tests.random.values import (
    F32,
    I16,
    I32,
    U8,
    U16,
    Range,
    Shape,
    Value,
    cast,
    commas,
    shape_type,
)

PIXELS = Range(0, 7)
MAX_BLOCKS = 6
SHAPES = [(32, 64), (16, 128), (24, 40), (64, 32), (33, 50), (8, 256), (1024,), (12, 16, 8)]


def _window(x: Value, shape: Shape, offsets) -> str:
    return f"tx::window<{shape_type(shape)}>({x}, {commas(offsets)})"


def _filter(b: Builder, x: Value, reach: Shape) -> Value:
    shape = tuple(length - more for length, more in zip(x.shape, reach, strict=True))
    taps = b.between(2, 4)
    may_add = x.element.exact.covers(x.range.summed(taps))
    form = b.pick(["ct::min({}, {})", "ct::max({}, {})"] + ["({} + {})"] * 3 * may_add)
    result = x.written("", shape=shape, range=x.range.summed(taps) if "+" in form else x.range)
    if b.chance(0.5):
        text = _window(x, shape, reach)
        for _ in range(taps - 1):
            text = form.format(text, _window(x, shape, [b.between(0, more) for more in reach]))
        return b.let(result.written(text))
    offsets = [f"tap * {b.between(1, 3)} % {more + 1}" for more in reach]
    update = form.format("all", _window(x, shape, offsets))
    guard = b.pick(["", "", "if (tap != 2) "])
    first = _window(x, shape, [b.between(0, more) for more in reach])
    loop = f"for (int tap = 1; tap < {taps}; ++tap) {guard}all = {update};"
    return b.let(result.written(f"[&] {{ auto all = {first}; {loop} return all; }}()"))


@step(0.8)
def chain_filters(b: Builder) -> None:
    if not b.style.is_extended or b.trips() > 4 or b.kernel.blocks > MAX_BLOCKS:
        return
    shape = b.pick(SHAPES)
    reaches = []
    for _ in range(b.between(2, 4)):
        reach = [b.pick([0, 0, 1, 2, 2]) for _ in shape]
        reach[b.random.randrange(len(shape))] = b.pick([1, 2, 2, 4])
        reaches.append(tuple(reach))
    whole = tuple(map(sum, zip(shape, *reaches, strict=True)))
    element = b.pick([F32, F32, I32, U8, U16, I16])
    halo = b.let(cast(b.new_tile(b.pick([element, U8]), whole, PIXELS), element))
    x = halo
    for reach in reaches:
        x = _filter(b, x, reach)
        if b.chance(0.3) and prod(x.shape) < 4096:
            other = b.operand(element, x.shape, PIXELS)
            x = b.let(x.written(f"ct::max({x}, {other})", range=x.range.joined(PIXELS)))
    if b.chance(0.3):
        store_to_new_array(b, x)
    if b.chance(0.4):
        centre = _window(halo, shape, [(n - m) // 2 for n, m in zip(whole, shape, strict=True)])
        b.let(x.written(f"ct::min({x}, {centre})", range=x.range.joined(PIXELS)))

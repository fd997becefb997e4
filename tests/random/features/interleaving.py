"""Interleaved members, replaced parts, and bits that are read at another width."""

from math import prod

from tests.random.builder import Builder, step
from tests.random.features.shaping import divisors
from tests.random.values import (
    BOOL,
    I32,
    U8,
    U16,
    U32,
    U64,
    ZERO,
    Value,
    commas,
    shape_type,
    tile_type,
    with_length,
)

WIDTHS = {BOOL: 1, U8: 8, U16: 16, U32: 32, U64: 64}


@step(1.5)
def insert(b: Builder) -> None:
    x = b.any_tile(min_rank=1)
    part = b.tile(x.element, tuple(b.pick([n, 1, b.pick(divisors(n))]) for n in x.shape))
    indices = [b.index(whole // own) for whole, own in zip(x.shape, part.shape, strict=True)]
    text = f"ct::insert({x}, {part}, {commas(indices)})"
    b.let(x.written(text, range=x.range.joined(part.range)))


@step(1)
def repack(b: Builder) -> None:
    x = b.any_tile(min_rank=1, accepts=lambda element: element in WIDTHS)
    axis, element = b.random.randrange(len(x.shape)), b.pick(list(WIDTHS))
    length, rest = divmod(x.shape[axis] * WIDTHS[x.element], WIDTHS[element])
    shape = with_length(x.shape, axis, length)
    if not rest and prod(shape) <= 2 * b.style.max_size:
        b.let(Value(f"ct::repack<{element.name}, {axis}>({x})", element, shape, element.exact))


@step(1.5)
def interleave(b: Builder) -> None:
    x = b.any_tile(min_rank=1)
    if not b.style.is_extended or prod(x.shape) > b.style.max_size:
        return
    members = [x, *(b.tile(x.element, x.shape) for _ in range(b.pick([1, 2, 2, 3, 4])))]
    axis = b.pick([len(x.shape) - 1, b.random.randrange(len(x.shape))])
    shape = with_length(x.shape, axis, x.shape[axis] * len(members))
    text = f"tx::interleave<{axis}>({commas(members)})"
    if len(x.shape) < 4 and b.chance(0.4):
        shape, text = (*x.shape, len(members)), f"tx::merge_channels({commas(members)})"
    for member in members:
        x = x.written(text, shape=shape, range=x.range.joined(member.range))
    b.let(x)


@step(1.5)
def deinterleave(b: Builder) -> None:
    x = b.any_tile(min_rank=1)
    if not b.style.is_extended:
        return
    axis = b.pick([len(x.shape) - 1, b.random.randrange(len(x.shape))])
    count = b.pick([d for d in divisors(x.shape[axis]) if d <= 6][-2:])
    shape = with_length(x.shape, axis, x.shape[axis] // count)
    for member in b.random.sample(range(count), min(count, 2)):
        steps = with_length((1,) * len(shape), axis, count)
        offsets = with_length((0,) * len(shape), axis, member)
        forms = [
            f"tx::deinterleave<{count}, {axis}>({x})[{member}]",
            f"tx::window<{shape_type(shape)}, {shape_type(steps)}>({x}, {commas(offsets)})",
        ]
        b.let(x.written(b.pick(forms), shape=shape))
    if len(x.shape) > 1 and x.shape[-1] <= 6:
        text = f"tx::split_channels({x})[{b.index(x.shape[-1])}]"
        b.let(x.written(text, shape=x.shape[:-1]))


@step(1.5)
def gather_members(b: Builder) -> None:
    """Takes the same members of every cell, on each axis."""
    x = b.any_tile(min_rank=1)
    shape, positions = [], []
    for axis, length in enumerate(x.shape):
        size = b.pick([1, b.pick([d for d in divisors(length) if d <= 4])])
        count = b.pick([size, size, 1, 2, 3])
        shape.append(length // size * count)
        i = f"tx::arange<{shape[-1]}, {axis}, {len(x.shape)}>()"
        member = f"({i} % {count} * {b.between(0, 3)} + {b.between(0, 3)}) % {size}"
        positions.append(f"{i} / {count} * {size} + {member}")
    if b.style.is_extended and prod(shape) <= 2 * b.style.max_size:
        b.let(x.written(f"tx::gather({x}, {commas(positions)})", shape=tuple(shape)))


@step(1.5)
def strided_members(b: Builder) -> None:
    """Loads members of each cell one by one, and stores them as those of other cells."""
    element, shape, count = b.element(), b.any_tile(min_rank=1).shape, b.pick([2, 3, 3, 4, 5])
    size = prod(shape) * count
    values = b.data_range(element)
    source = b.array(element, size, values, False).name
    target = b.array(element, size * b.kernel.blocks, values, True).name
    places = f"ct::iota<{tile_type(I32, shape)}>()"
    mask = f", {places} < {b.parameter(b.between(1, prod(shape)))}" if b.chance(0.5) else ""
    suffix = "_masked" if mask else ""
    members = b.random.sample(range(count), b.pick([count, count, count - 1]))
    for member, other in zip(members, b.random.sample(members, len(members)), strict=True):
        text = f"ct::load{suffix}({source} + {count} * {places} + {member}{mask})"
        loaded = b.let(Value(text, element, shape, values.joined(ZERO)))
        start = f"{target} + {b.block} * {size} + {other}"
        b.emit(f"ct::store{suffix}({start} + {count} * {places}, {loaded}{mask});")

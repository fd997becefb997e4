"""Loops whose loads can run ahead, with products or without, and with what gets in their way."""

from math import prod

from tests.random import tensors
from tests.random.builder import Builder, step
from tests.random.features import control
from tests.random.features.memory import load
from tests.random.features.walks import Walk, walk, work_queue
from tests.random.values import (
    BF16,
    F16,
    F32,
    F64,
    I8,
    I32,
    TF32,
    ZERO,
    Element,
    Range,
    Shape,
    Value,
    around_zero,
    cast,
    constant,
    tile_type,
    with_length,
)

# Two products of at most 64 terms and a bias stay among bf16's whole numbers.
FACTORS, SCORES, SUMS = around_zero(1), around_zero(256), around_zero(2**19)
MAX_BLOCKS, GATHERED_ROWS = 6, 40


def _zeros(element: Element, shape: Shape) -> Value:
    return Value(f"ct::zeros<{tile_type(element, shape)}>()", element, shape, ZERO)


def _along(
    b: Builder, at: Walk, element: Element, shape: Shape, axis: int, values: Range = FACTORS
) -> Value:
    site = tensors.new_site(b, element, shape, values, indices={axis: at.tile})
    origin = site.origins[axis]
    if at.position and (origin.step, origin.offset.text) == (shape[axis], "0"):
        site.origins[axis] = tensors.Origin(constant(0), origin.step, at.position)
    return load(b, site)


def _paged(b: Builder, at: Walk, element: Element, shape: Shape, axis: int) -> Value:
    table = b.array(I32, at.tile.range.high + 1, Range(0, 4), is_written=False)
    page = b.let(Value(f"{table.name}[{at.tile}]", I32, None, table.range))
    return load(b, tensors.new_site(b, element, shape, FACTORS, indices={axis: page}))


def _gathered(b: Builder, at: Walk, element: Element, shape: Shape, axis: int) -> Value:
    """Rows by loaded numbers: other rows in each trip, or other columns of the same ones."""
    numbers, columns = Range(0, GATHERED_ROWS - 1), tensors.coordinates(b, shape, 1).text
    if axis == 0:
        rows, pitch = _along(b, at, I32, (shape[0], 1), 0, numbers), shape[1]
    else:
        rows = load(b, tensors.new_site(b, I32, (shape[0], 1), numbers))
        pitch = shape[1] * (at.tile.range.high + 1)
        columns += f" + {at.position or f'{at.tile} * {shape[1]}'}"
    array = b.array(element, GATHERED_ROWS * pitch, FACTORS, is_written=False)
    pointers = f"{array.name} + {rows} * {b.pick([constant, b.parameter])(pitch)} + {columns}"
    masked = f"ct::load_masked({pointers}, {rows} < {b.parameter(GATHERED_ROWS - 5)})"
    return b.let(Value(b.pick([f"ct::load({pointers})", masked]), element, shape, FACTORS))


def _slots(b: Builder, at: Walk, element: Element, shape: Shape) -> str:
    """Pointers to the block's own tile for this trip, with room for two more behind it."""
    count, size = at.tile.range.high + 3, prod(shape)
    array = b.array(element, b.kernel.blocks * count * size, FACTORS, is_written=True)
    first = f"({b.block} * {count} + {at.tile}) * {size}"
    return f"{array.name} + {first} + ct::iota<{tile_type(I32, shape)}>()"


def _handed_on(b: Builder, at: Walk, element: Element, shape: Shape, axis: int) -> Value:
    """An earlier trip has stored it, so the load must not run ahead."""
    pointers = _slots(b, at, element, shape)
    tile = b.let(Value(f"ct::load({pointers})", element, shape, FACTORS))
    b.emit(f"ct::store({pointers} + {b.between(1, 2) * prod(shape)}, {tile});")
    return tile


def _widened(b: Builder, at: Walk, element: Element, shape: Shape, axis: int) -> Value:
    return b.let(cast(_along(b, at, I8, shape, axis), element))


LOADS = {_along: 12, _paged: 2, _gathered: 2, _widened: 1.5, _handed_on: 0.7}


def _streamed(b: Builder, at: Walk, element: Element, shape: Shape, axis: int) -> Value:
    """A matrix that moves along `axis`, however it is stored."""
    if b.chance(0.6):
        return b.weighted(LOADS)(b, at, element, shape, axis)
    tile = b.weighted(LOADS)(b, at, element, shape[::-1], 1 - axis)
    return tile.written(f"ct::transpose({tile})", shape=shape)


def _side_load(b: Builder, at: Walk, element: Element, shape: Shape) -> Value:
    """A scalar, a row or a column for each trip, such as a scale."""
    if b.chance(0.3):
        array = b.array(element, at.tile.range.high + 1, FACTORS, is_written=False)
        return b.let(Value(f"{array.name}[{at.tile}]", element, None, FACTORS))
    axis = b.between(0, 1)
    site = tensors.new_site(
        b, element, with_length(shape, axis, 1), FACTORS, indices={axis: at.tile}
    )
    return load(b, site)


def _distract(b: Builder, at: Walk, tile: Value) -> None:
    """At times a store, a way out that depends on the results, or unrelated work."""
    if b.chance(0.15):
        stored = b.pick(
            [tile, tile.written(f"ct::reduce_max<1>({tile})", shape=(tile.shape[0], 1))]
        )
        b.emit(f"ct::store({_slots(b, at, stored.element, stored.shape)}, {stored});")
    if b.chance(0.05):
        b.emit(f"if (int(ct::reduce_max<0>(ct::reduce_max<1>({tile}))) % 3 == 0) break;")
    # A step may jump, which must not skip the loop's move or leave a work queue's items undone.
    is_in_queue = b.scopes[0].statements is not b.kernel.body
    if b.chance(0.1) and not at.last and not is_in_queue:
        b.add_steps(1)


def _add_product(b: Builder, total: Value, left: Value, right: Value, scale: str) -> None:
    alone = f"ct::mma({left}, {right}, {_zeros(total.element, total.shape)})"
    forms = [f"ct::mma({left}, {right}, {total}{scale})"] * 3 + [f"{total}{scale} + {alone}"]
    b.emit(f"{total} = {b.pick(forms + [f'{total} + {alone}{scale}'] * bool(scale))};")


def _products(b: Builder) -> None:
    """One to three sums, which may share their left operand."""
    element = b.weighted({F16: 4, BF16: 4, TF32: 1, I8: 1, F32: 1, F64: 2})
    rows, columns, depth = b.pick([16, 64, 64, 128]), b.pick([16, 32, 64]), b.pick([32, 64])
    if element in (F32, F64):
        rows, columns, depth = b.pick([8, 32, 64]), b.pick([8, 16, 32]), b.pick([4, 8, 16])
    zeros = _zeros({F64: F64, I8: I32}.get(element, F32), (rows, columns))
    totals = [control.carry(b, zeros, SUMS) for _ in range(b.weighted({1: 6, 2: 2, 3: 1}))]
    with walk(b, depth) as at:
        left = None
        for total in totals:
            if left is None or b.chance(0.4):
                left = _streamed(b, at, element, (rows, depth), 1)
            right = _streamed(b, at, element, (depth, columns), 0)
            scale = f" * {_side_load(b, at, total.element, total.shape)}" if b.chance(0.3) else ""
            _add_product(b, total, left, right, scale)
        _distract(b, at, b.pick(totals))


def _chained_products(b: Builder) -> None:
    """Attention's loop, in which the scores may be a sum of two products."""
    element, rows = b.pick([F16, BF16]), b.pick([16, 64, 64, 128, 128])
    keys, depth = b.pick([32, 64, 64]), b.pick([32, 64])
    queries = load(b, tensors.new_site(b, element, (rows, depth), FACTORS))
    total = control.carry(b, _zeros(F32, (rows, depth)), SUMS)
    peak = control.carry(b, _zeros(F32, (rows, 1)), SCORES)
    with walk(b, keys) as at:
        scores = _zeros(F32, (rows, keys))
        for _ in range(b.weighted({1: 3, 2: 1})):
            right = _streamed(b, at, element, (depth, keys), 1)
            scores = b.let(scores.written(f"ct::mma({queries}, {right}, {scores})", range=SCORES))
        if b.chance(0.3):
            scores = b.let(scores.written(f"{scores} + {_side_load(b, at, F32, scores.shape)}"))
        new_peak = b.let(peak.written(f"ct::max({peak}, ct::reduce_max<1>({scores}))"))
        decay = f"ct::select({new_peak} > {peak}, -1.0f, 1.0f)"
        decay = b.let(peak.written(decay, range=FACTORS))
        _distract(b, at, scores)
        values = right.written(f"ct::transpose({right})")
        if b.chance(0.85):
            values = _streamed(b, at, element, (keys, depth), 0)
        _add_product(b, total, cast(scores, element), values, f" * {decay}")
        b.emit(f"{peak} = {new_peak};")


def _sums(b: Builder) -> None:
    """A loop that only memory bounds."""
    shape, element = (b.pick([4, 16, 64]), b.pick([32, 64, 128])), b.pick([F32, F32, I32])
    stored, axis = b.pick([element, element, F16]), b.between(0, 1)
    total = control.carry(b, _zeros(element, shape), SUMS)
    with walk(b, shape[axis]) as at:
        tiles = [_streamed(b, at, stored, shape, axis) for _ in range(b.between(1, 2))]
        factors = [cast(tile, element).text for tile in tiles]
        if b.chance(0.4):
            factors.append(_side_load(b, at, element, shape).text)
        b.emit(f"{total} = {total} + {' * '.join(factors)};")
        _distract(b, at, total)


@step(1.5)
def pipeline(b: Builder) -> None:
    if control.room_for_trips(b) < 4 or b.kernel.blocks > MAX_BLOCKS:
        return
    write = b.weighted({_products: 4, _chained_products: 3, _sums: 2})
    if len(b.scopes) == 1 and b.chance(0.15):
        with work_queue(b):
            write(b)
    else:
        write(b)

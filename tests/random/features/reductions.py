"""Reductions and scans, some with functions that do not commute."""

from math import prod

from tests.random.builder import Builder, step
from tests.random.features.elementwise import combine, computes
from tests.random.values import (
    BIT,
    BOOL,
    F32,
    I32,
    U32,
    Range,
    Value,
    around_zero,
    fitted,
    tile_type,
    with_length,
)

LAST_NONZERO = "[](int a, int b) { return b != 0 ? b : a; }"
COMPOSE = "[](u32 a, u32 b, u32 c, u32 d) { return tx::pair<u32, u32>{a * c, b * c + d}; }"


def summable(x: Value, count: int) -> Value:
    """`x` in a type and range in which `count` of its elements add up exactly."""
    element = x.element
    if element.wraps:
        return x
    if element.exact.high // count < 2:
        element = F32 if element.is_floating else I32
    return fitted(x, element, around_zero(element.exact.high // count))


def sum_range(x: Value, count: int) -> Range:
    reach = x.range.summed(count)
    return reach if x.element.exact.covers(reach) else x.element.exact


def _fold(b: Builder, x: Value, axis: int, kind: str) -> Value:
    """The result, with the shape of `x`."""
    length = x.shape[axis]
    if kind in ("sum", "partial_sum"):
        x = summable(x, length)
        result = x.written("", range=sum_range(x, length))
    elif kind in ("prod", "partial_prod") and x.element.wraps:
        x = x.written(f"{x} | {x.element.literal(1)}")
        result = x.written("", range=x.element.exact)
    elif kind in ("prod", "partial_prod"):
        x = x.written(
            f"{fitted(x, x.element, BIT)} * {x.element.literal(2)} - {x.element.literal(1)}"
        )
        result = x.written("", range=around_zero(1))
    elif kind.startswith("reduce_bit"):
        x = x if x.element.wraps else fitted(x, U32, U32.exact)
        result = x.written("", range=Range(0, 2 ** x.range.high.bit_length() - 1))
    elif kind.endswith("_of"):
        # Mostly true for all_of, and mostly false for any_of.
        rare = fitted(x, I32, Range(0, length))
        x = x.written(f"{rare} {'!=' if kind == 'all_of' else '=='} {rare.range.high}")
        result = Value("", BOOL, x.shape, BIT)
    elif kind.endswith("_element"):
        result = Value("", U32, x.shape, Range(0, length - 1))
    else:
        result = x
    forms = [f"ct::{kind}<{axis}>({x})", f"ct::{kind}({x}, {axis}_ic)"]
    return result.written(b.pick(forms))


REDUCTIONS = ["sum"] * 5 + ["reduce_max", "reduce_min"] * 2 + ["prod", "max_element", "min_element"]
REDUCTIONS += ["reduce_bitand", "reduce_bitor", "reduce_bitxor", "all_of", "any_of"]


@step(6)
def reduce(b: Builder) -> None:
    x = b.any_tile(min_rank=1, accepts=computes)
    axis = b.random.randrange(len(x.shape))
    folded = _fold(b, x, axis, b.pick(REDUCTIONS))
    folded = b.let(folded.written(folded.text, shape=with_length(x.shape, axis, 1)))
    if b.chance(0.4):
        combine(b, x, fitted(folded, x.element, x.element.exact), x.shape)


@step(2)
def reduce_to_scalar(b: Builder) -> None:
    x = b.any_tile(min_rank=1, accepts=computes)
    kind, count = b.pick(["sum", "sum", "reduce_max", "reduce_min"]), prod(x.shape)
    if kind == "sum":
        x = summable(x, count)
        x = x.written(x.text, range=sum_range(x, count))
    text = f"ct::{kind}({x})"
    if not b.style.is_extended:
        text = x.text
        for axis in b.random.sample(range(len(x.shape)), len(x.shape)):
            text = f"ct::{kind}<{axis}>({text})"
        text = f"static_cast<{x.element.name}>({text})"
    b.let(x.written(text, shape=None))


@step(2.5)
def scan(b: Builder) -> None:
    x = b.any_tile(min_rank=1, accepts=computes)
    kind = b.pick(["partial_sum"] * 3 + ["partial_prod"])
    b.let(_fold(b, x, b.random.randrange(len(x.shape)), kind))


@step(1.5)
def combine_in_order(b: Builder) -> None:
    x = b.any_tile(min_rank=1)
    axis, kind = b.random.randrange(len(x.shape)), b.pick(["reduce", "scan"])
    shape = with_length(x.shape, axis, 1) if kind == "reduce" else x.shape
    if b.chance(0.5):
        x = fitted(x, I32, around_zero(2))
        b.let(x.written(f"tx::{kind}<{axis}>({LAST_NONZERO}, {x})", shape=shape))
        return
    pair, factors, terms = b.name("x"), fitted(x, U32, U32.exact), b.tile(U32, x.shape)
    call = f"tx::{kind}<{axis}>({COMPOSE}, {factors} | 1u, {terms})"
    b.emit(f"auto {pair} = {call};", defines=pair, has_effect=False)
    for member in ("first", "second")[b.between(0, 1) :]:
        b.let(Value(f"{pair}.{member}", U32, shape, U32.exact))


@step(2)
def combine_through_memory(b: Builder) -> None:
    """The function reads costs that may just have been stored, at places far from the padding's."""
    shape = b.any_tile(min_rank=1).shape
    axis, kind, count = b.random.randrange(len(shape)), b.pick(["reduce", "scan"]), b.pick([8, 64])
    first, is_written = b.pick([0, 5_000_000]), b.chance(0.6)
    array = b.array(I32, count * b.kernel.blocks, Range(0, 9), is_written)
    costs = f"({array.name} + {b.block} * {count})"
    refill = f"ct::store({costs} + ct::iota<{tile_type(I32, (count,))}>(), {{}});"
    if is_written:
        b.emit(refill.format(b.tile(I32, (count,), array.range)))
    places = b.tile(I32, shape, Range(0, count - 1))
    cheaper = f"[y = {costs}](int a, int b) {{ return y[b - {first}] < y[a - {first}] ? b : a; }}"
    text = f"(tx::{kind}<{axis}>({cheaper}, {places} + {first}) - {first})"
    b.let(places.written(text, shape=with_length(shape, axis, 1) if kind == "reduce" else shape))
    if is_written and b.chance(0.5):
        b.emit(refill.format(b.tile(I32, (count,), array.range)))

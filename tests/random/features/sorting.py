"""Sorts, stable sorts by key, and selections."""

from tests.random.builder import Builder, step
from tests.random.values import I32, Range, Value, around_zero, fitted, with_length

ORDERS = ["", ", tx::order::ascending", ", tx::order::descending", ", tx::order::descending"]


def _keys(b: Builder) -> tuple[Value, int]:
    """A tile, often with many ties, and one of its axes."""
    x = b.any_tile(min_rank=1)
    if b.chance(0.3):
        x = fitted(x, x.element, around_zero(3))
    return x, b.random.randrange(len(x.shape))


def _let_members(b: Builder, call: str, first: Value, second: Value) -> None:
    pair = b.name("x")
    b.emit(f"auto {pair} = {call};", defines=pair, has_effect=False)
    members = [first.written(f"{pair}.first"), second.written(f"{pair}.second")]
    for member in b.pick([members, members, members[:1], members[1:]]):
        b.let(member)


@step(1)
def sort(b: Builder) -> None:
    x, axis = _keys(b)
    b.let(x.written(f"tx::sort<{axis}{b.pick(ORDERS)}>({x})"))


@step(0.7)
def sort_by_key(b: Builder) -> None:
    keys, axis = _keys(b)
    values = b.tile(b.pick([I32, keys.element]), keys.shape)
    _let_members(b, f"tx::sort_by_key<{axis}{b.pick(ORDERS)}>({keys}, {values})", keys, values)


@step(1)
def top_k(b: Builder) -> None:
    x, axis = _keys(b)
    length = x.shape[axis]
    count = b.between(1, b.pick([length, min(length, 9)]))
    shape = with_length(x.shape, axis, count)
    positions = Value("", I32, shape, Range(0, length - 1))
    _let_members(b, f"tx::top_k<{count}, {axis}>({x})", x.written("", shape=shape), positions)

"""Reshapes, permutations, broadcasts, concatenations and extracts."""

from math import prod

from tests.random.builder import Builder, source, step
from tests.random.values import Element, Range, Shape, Value, commas, shape_type, with_length


def divisors(number: int) -> list[int]:
    return [d for d in range(1, number + 1) if number % d == 0]


def other_shape(b: Builder, shape: Shape) -> Shape:
    if b.chance(0.3):
        lengths = [n for n in shape if n > 1 or b.chance(0.3)]
        if len(lengths) < 5:
            lengths.insert(b.between(0, len(lengths)), 1)
        return tuple(lengths)
    rest, lengths = prod(shape), []
    for _ in range(b.pick([0, 1, 1, 2, b.between(0, 4)])):
        lengths.append(b.pick(divisors(rest)))
        rest //= lengths[-1]
    return (*lengths, rest) if lengths or rest > 1 or b.chance(0.5) else ()


def _reshaped(x: Value, shape: Shape) -> Value:
    return x.written(f"ct::reshape<{shape_type(shape)}>({x})", shape=shape)


def _order(b: Builder, rank: int) -> list[int]:
    return (
        [1, 0, *range(2, rank)]
        if rank == 2 or b.chance(0.3)
        else b.random.sample(range(rank), rank)
    )


def _permuted(x: Value, order: list[int]) -> Value:
    text = f"ct::permute({x}, ct::dimension_map<{commas(order)}>{{}})"
    if order == [1, 0, *range(2, len(order))]:
        text = f"ct::transpose({x})"
    return x.written(text, shape=tuple(x.shape[axis] for axis in order))


def _broadcast(x: Value, shape: Shape) -> Value:
    return x.written(f"ct::broadcast<{shape_type(shape)}>({x})", shape=shape)


def _joined(first: Value, second: Value, axis: int) -> Value:
    shape = with_length(first.shape, axis, first.shape[axis] + second.shape[axis])
    text = f"ct::cat<{axis}>({first}, {second})"
    return first.written(text, shape=shape, range=first.range.joined(second.range))


def _extracted(b: Builder, x: Value, shape: Shape) -> Value:
    indices = [b.index(whole // part) for whole, part in zip(x.shape, shape, strict=True)]
    return x.written(f"ct::extract({x}, {shape_type(shape)}{{}}, {commas(indices)})", shape=shape)


@step(3)
def reshape(b: Builder) -> None:
    x = b.any_tile()
    b.let(_reshaped(x, other_shape(b, x.shape)))


@step(3)
def permute(b: Builder) -> None:
    x = b.any_tile(min_rank=2)
    b.let(_permuted(x, _order(b, len(x.shape))))


@step(1.5)
def broadcast(b: Builder) -> None:
    x = b.any_tile()
    shape = (1,) * (len(x.shape) < 5 and b.chance(0.5)) + x.shape
    for axis, length in enumerate(shape):
        wider = b.pick(b.style.lengths)
        if length == 1 and prod(shape) * wider <= b.style.max_size:
            shape = with_length(shape, axis, wider)
    b.let(_broadcast(x, shape))


@step(2)
def concatenate(b: Builder) -> None:
    x = b.any_tile(min_rank=1)
    if prod(x.shape) <= b.style.max_size:
        axis = b.random.randrange(len(x.shape))
        length = (
            b.between(1, x.shape[axis]) if b.style.is_extended and b.chance(0.5) else x.shape[axis]
        )
        parts = [x, b.tile(x.element, with_length(x.shape, axis, length))]
        b.let(_joined(*b.random.sample(parts, 2), axis))


@step(2)
def extract(b: Builder) -> None:
    x = b.any_tile(min_rank=1)
    b.let(_extracted(b, x, tuple(b.pick([n, b.pick(divisors(n))]) for n in x.shape)))


@step(2)
def swap_neighbours(b: Builder) -> None:
    """Takes a tile apart and joins it again, which threads can often do on their own."""
    x = b.any_tile(min_rank=1)
    if prod(x.shape) % 2 == 0:
        distance = b.pick(divisors(prod(x.shape) // 2))
        half = (prod(x.shape) // (2 * distance), 1, distance)
        pairs = _reshaped(x, with_length(half, 1, 2))
        texts = (f"ct::extract({pairs}, {shape_type(half)}{{}}, 0, {side}, 0)" for side in (1, 0))
        b.let(_reshaped(_joined(*(x.written(text, shape=half) for text in texts), 1), x.shape))


@source(4)
def from_earlier(b: Builder, element: Element, shape: Shape, allowed: Range) -> Value | None:
    tiles = [v for v in b.values() if v.shape is not None and prod(v.shape) == prod(shape)]
    if not tiles:
        return None
    x = b.recent(tiles)
    if len(shape) == 2 and x.shape == shape[::-1]:
        return _permuted(x, [1, 0])
    return _reshaped(x, shape)


@source(2)
def permuted(b: Builder, element: Element, shape: Shape, allowed: Range) -> Value | None:
    if len(shape) < 2 or not b.may_nest:
        return None
    order = _order(b, len(shape))
    original = tuple(shape[order.index(axis)] for axis in range(len(shape)))
    return _permuted(b.tile(element, original, allowed), order)


@source(2)
def rearranged(b: Builder, element: Element, shape: Shape, allowed: Range) -> Value | None:
    if not shape or not b.may_nest:
        return None
    axis, kind = b.random.randrange(len(shape)), b.pick(["reshape", "broadcast", "cat", "extract"])
    length = shape[axis]

    def part(other_length: int) -> Value:
        return b.tile(element, with_length(shape, axis, other_length), allowed)

    if kind == "broadcast":
        return _broadcast(part(1), shape)
    if kind == "cat" and length > 1:
        first = b.between(1, length - 1) if b.style.is_extended else length // 2
        return _joined(part(first), part(length - first), axis)
    if kind == "extract" and prod(shape) <= b.style.max_size:
        return _extracted(b, part(2 * length), shape)
    return _reshaped(b.tile(element, other_shape(b, shape), allowed), shape)

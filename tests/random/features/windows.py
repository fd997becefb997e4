"""Windows at any offset and with steps, also as factors of a product; gathers and scatters."""

from math import gcd, prod

from tests.random import tensors
from tests.random.builder import Builder, source, step
from tests.random.features.memory import borders
from tests.random.values import (
    I32,
    I64,
    ZERO,
    Element,
    Range,
    Shape,
    Value,
    commas,
    shape_type,
    tile_type,
)

MAX_HALO = 20_000


def _window(b: Builder, x: Value, shape: Shape, steps: Shape) -> Value:
    spans = [(n - 1) * s + 1 for n, s in zip(shape, steps, strict=True)]
    offsets = [b.index(whole - span + 1) for whole, span in zip(x.shape, spans, strict=True)]
    shapes = [shape_type(shape)] + [shape_type(steps)] * (max(steps) > 1)
    return x.written(f"tx::window<{commas(shapes)}>({x}, {commas(offsets)})", shape=shape)


def _steps(b: Builder, rank: int) -> Shape:
    return tuple(b.pick([1, 1, 2, 3]) for _ in range(rank)) if b.chance(0.3) else (1,) * rank


def _smaller(b: Builder, length: int) -> int:
    return b.pick([length, max(length - 2, 1), b.between(1, length)])


@step(3)
def windows(b: Builder) -> None:
    if not b.style.is_extended:
        return
    x = b.any_tile(min_rank=1)
    steps = _steps(b, len(x.shape))
    shape = tuple(_smaller(b, (n - 1) // s + 1) for n, s in zip(x.shape, steps, strict=True))
    for _ in range(b.between(1, 2)):
        b.let(_window(b, x, shape, steps))


@source(3)
def from_halo(b: Builder, element: Element, shape: Shape, allowed: Range) -> Value | None:
    """The halo is loaded before the enclosing loops at times, as in a stencil or a convolution."""
    if not shape or not b.style.is_extended or not b.may_nest:
        return None
    # A convolution's rows of pixels become the rows of a matrix.
    width = b.pick([8, 16])
    is_split = len(shape) == 2 and shape[0] % width == 0 and b.chance(0.5)
    inner = (shape[0] // width, width, shape[1]) if is_split else shape
    steps = _steps(b, len(inner))
    margins = [b.pick([0, 2, 2, 5, 8]) for _ in inner]
    if len(inner) > 1 and b.chance(0.6):
        steps, margins[-1] = (*steps[:-1], 1), 0
    whole = tuple(n * s + m for n, s, m in zip(inner, steps, margins, strict=True))
    if prod(whole) > min(MAX_HALO, 4 * prod(shape) + 500):
        return None
    if len(b.scopes) > 1 and b.chance(0.6):
        with b.before(b.between(1, len(b.scopes) - 1)):
            halo = b.tile(element, whole, allowed)
    else:
        halo = b.tile(element, whole, allowed)
    window = _window(b, halo, inner, steps)
    if is_split:
        return window.written(f"ct::reshape<{shape_type(shape)}>({window})", shape=shape)
    return window


@step(1)
def replace_window(b: Builder) -> None:
    if not b.style.is_extended:
        return
    x = b.any_tile(min_rank=1)
    part = b.tile(x.element, tuple(_smaller(b, length) for length in x.shape))
    offsets = [b.index(n - m + 1) for n, m in zip(x.shape, part.shape, strict=True)]
    text = f"tx::with_window({x}, {part}, {commas(offsets)})"
    b.let(x.written(text, range=x.range.joined(part.range)))


def _positions(b: Builder, shape: Shape, ranges: list[Range]) -> list[Value]:
    """One operand for each range; together they broadcast to `shape`."""
    full = b.random.randrange(len(ranges))
    return [
        (b.tile if axis == full else b.operand)(I32, shape, reach)
        for axis, reach in enumerate(ranges)
    ]


@step(1.5)
def gather_from_tile(b: Builder) -> None:
    if not b.style.is_extended:
        return
    x = b.any_tile(min_rank=1)
    shape = b.pick([x.shape, b.shape()])
    positions = _positions(b, shape, [Range(0, length - 1) for length in x.shape])
    b.let(x.written(f"tx::gather({x}, {commas(positions)})", shape=shape))


@source(1.2)
def gathered(b: Builder, element: Element, shape: Shape, allowed: Range) -> Value | None:
    if not b.may_nest:
        return None
    values = b.data_range(element, allowed)
    if not b.style.is_extended:
        array = b.array(element, b.between(1, 300), values, is_written=False)
        offsets = b.tile(b.pick([I32, I64]), shape, Range(0, array.count - 1))
        return Value(f"ct::load({array.name} + {offsets})", element, shape, values)
    lengths = tuple(b.between(1, 12) for _ in range(b.between(1, 3)))
    tensor = tensors.new_site(b, element, lengths, values).tensor
    positions = _positions(b, shape, [Range(-4, e.range.low + 3) for e in tensor.extents])
    text = f"tx::load_gather<{borders(b, len(positions))}>({tensor.span}, {commas(positions)})"
    return Value(text, element, shape, values.joined(ZERO))


def _sparse_view(site: tensors.Site, axis: int, positions: str) -> tuple[str, str]:
    view = f"ct::gather_scatter_view{{{site.tensor.span}, {shape_type(site.shape)}{{}}, {axis}_ic}}"
    return view, commas(positions if a == axis else origin for a, origin in enumerate(site.origins))


@source(0.8)
def gathered_slices(b: Builder, element: Element, shape: Shape, allowed: Range) -> Value | None:
    if not shape or not b.may_nest:
        return None
    site = tensors.new_site(b, element, shape, b.data_range(element, allowed))
    axis = b.random.randrange(len(shape))
    positions = b.tile(I32, (shape[axis],), Range(-1, site.tensor.extents[axis].range.low + 1))
    view, indices = _sparse_view(site, axis, positions.text)
    return Value(f"{view}.load_masked({indices})", element, shape, site.tensor.range.joined(ZERO))


@step(0.8)
def scatter_slices(b: Builder) -> None:
    x = b.any_tile(min_rank=1)
    site = tensors.new_site(b, x.element, x.shape, Range(0, 1), "owned")
    axis = b.random.randrange(len(x.shape))
    length = x.shape[axis]
    factor = b.pick([f for f in (1, 3, 5, 7, 11, 13) if gcd(f, length) == 1])
    shuffled = f"(ct::iota<{tile_type(I32, (length,))}>() * {factor} + {b.index(5)}) % {length}"
    view, indices = _sparse_view(site, axis, f"{shuffled} + ({site.origins[axis]})")
    b.emit(f"{view}.store_masked({x}, {indices});")

"""Narrow number formats, tiles from constants, and the products that are written with `mma`."""

from math import prod

from tests.random.builder import Builder, source, step
from tests.random.values import (
    BF16,
    F16,
    F32,
    F64,
    FLOATS,
    FP8,
    I8,
    I32,
    INTEGERS,
    TF32,
    U8,
    Element,
    Range,
    Shape,
    Value,
    around_zero,
    cast,
    commas,
    fitted,
    tile_type,
    with_length,
)

NIBBLES = {"int4": Range(-8, 7), "uint4": Range(0, 15)}
# The whole numbers that each type has without a gap.
SMALL_FLOATS = {"e2m1": around_zero(4), "ue5m3": Range(0, 16), "e8m0": Range(1, 2)}
MOST_LISTED = 64


@source(0.4)
def listed(b: Builder, element: Element, shape: Shape, allowed: Range) -> Value | None:
    numbers = allowed.clipped(around_zero(100))
    if not 1 <= len(shape) <= 5 or prod(shape) > MOST_LISTED or numbers.low > numbers.high:
        return None

    def braces(lengths: Shape) -> str:
        if not lengths:
            return str(b.between(*numbers))
        return f"{{{commas(braces(lengths[1:]) for _ in range(lengths[0]))}}}"

    return cast(Value(f"ct::tile({braces(shape)})", I32, shape, numbers), element)


@step(0.4)
def integer_power(b: Builder) -> None:
    x = b.any_tile()
    element = b.pick(FLOATS)
    base, exponent = fitted(x, element, around_zero(3)), b.operand(I32, x.shape, Range(0, 5))
    b.let(base.written(f"ct::powi({base}, {exponent})", range=around_zero(3**5)))


@step(0.6)
def cast_with_mode(b: Builder) -> None:
    """Whole numbers stay whole, and grow by less than the narrowest type's precision."""
    x = b.any_tile()
    if b.chance(0.4):
        x, element = fitted(x, b.pick(FLOATS), F32.exact), b.pick([I8, U8])
        text = f"ct::element_cast<{element.name}>({x}, ct::saturate_finite_t{{}})"
        b.let(Value(f"ct::element_cast<int>({text})", I32, x.shape, Range(-128, 255)))
        return
    wide, narrow, mode = b.pick(
        [(F32, element, "toward_zero") for element in (F16, BF16, TF32)]
        + [(F64, F32, f"toward_{side}") for side in ("zero", "negative", "positive")]
        + [(F32, TF32, "ties_to_away"), (F64, BF16, "toward_zero")]
    )
    x = fitted(x, wide, around_zero(2**30 if narrow == F32 else 2**15))
    text = f"ct::element_cast<{narrow.name}>({x}, ct::round_{mode}_t{{}})"
    b.let(Value(f"ct::element_cast<double>({text})", F64, x.shape, x.range.times(Range(0, 2))))


@step(0.6)
def through_small_float(b: Builder) -> None:
    """Rounds and saturates, moves in that type, and comes back as a whole number."""
    x, name = fitted(b.any_tile(), F32, F32.exact), b.pick(list(SMALL_FLOATS))
    text, shape = f"ct::element_cast<{name}>({x})", x.shape
    if len(shape) > 1 and b.chance(0.5):
        text, shape = f"ct::transpose({text})", (shape[1], shape[0], *shape[2:])
    elif shape and b.style.is_extended and shape[-1] <= 64 and b.chance(0.3):
        text = f"tx::sort<{len(shape) - 1}>({text})"
    b.let(Value(f"ct::element_cast<int>({text})", I32, shape, around_zero(2**22)))


@step(0.8)
def unpack_nibbles(b: Builder) -> None:
    x = b.any_tile(min_rank=1, accepts=lambda element: element in INTEGERS)
    axis = b.random.randrange(len(x.shape))
    shape = with_length(x.shape, axis, x.shape[axis] * x.element.size * 2)
    if prod(shape) > 2 * b.style.max_size:
        return
    if b.style.is_extended and b.chance(0.7):
        kind, element = b.pick(list(NIBBLES)), b.pick([I8, I32, F16, BF16, F32])
        text = f"tx::unpack_{kind}<{element.name}, {axis}>({x})"
        b.let(Value(text, element, shape, NIBBLES[kind]))
    else:
        element = b.pick(FLOATS)
        halves = f"ct::element_cast<{element.name}>(ct::repack<e2m1, {axis}>({x}))"
        b.let(Value(f"({halves} * {element.literal(2)})", element, shape, around_zero(12)))


@step(0.4)
def pack_nibbles(b: Builder) -> None:
    x = b.any_tile(min_rank=1, accepts=lambda element: element in INTEGERS)
    axis, word = b.random.randrange(len(x.shape)), b.pick([e for e in INTEGERS if e.wraps])
    length, rest = divmod(x.shape[axis], word.size * 2)
    forms = [f"ct::repack<{word.name}, {axis}>(ct::element_cast<e2m1>({x}))"]
    forms += [f"tx::pack_int4<{word.name}, {axis}>({x})"] * b.style.is_extended
    if not rest:
        b.let(Value(b.pick(forms), word, with_length(x.shape, axis, length), word.exact))


def _sides(b: Builder) -> tuple[int, int]:
    lengths = [1, 8, 16, 64] if b.trips() * b.kernel.blocks <= 16 else [1, 8, 16]
    return b.pick(lengths), b.pick(lengths)


def _zeros(element: Element, shape: Shape) -> str:
    return f"ct::zeros<{tile_type(element, shape)}>()"


@step(0.6)
def scaled_product(b: Builder) -> None:
    name, scale, block = b.pick(
        [(element.name, "e8m0", 32) for element in FP8]
        + [("e2m1", "e8m0", 32), ("e2m1", "ue5m3", 16), ("e2m1", "e4m3", 16)]
    )
    (rows, columns), blocks = _sides(b), b.pick([1, 2, 4])
    elements, scales = SMALL_FLOATS["e2m1"], SMALL_FLOATS.get(scale, Range(0, 16))
    operands = [
        f"ct::element_cast<{kind}>({b.tile(F32, shape, allowed)})"
        for kind, shape, allowed in (
            (name, (rows, blocks * block), elements),
            (scale, (rows, blocks), scales),
            (name, (blocks * block, columns), elements),
            (scale, (blocks, columns), scales),
        )
    ]
    text = f"ct::scaled_mma({commas(operands)}, {_zeros(F32, (rows, columns))})"
    term = elements.times(scales)
    b.let(Value(text, F32, (rows, columns), term.times(term).summed(blocks * block)))


@step(0.5)
def vector_product(b: Builder) -> None:
    if not b.style.is_extended:
        return
    element, total = b.pick([(F32, F32), (BF16, F32), (TF32, F32), (I8, I32), (F64, F64)])
    shape, axis, allowed = b.shape(2), b.pick([0, 1]), around_zero(7)
    factors = [b.tile(element, shape, allowed), b.tile(element, (shape[axis],), allowed)]
    text = f"ct::matmul({commas(factors if axis else reversed(factors))})"
    b.let(Value(text, total, (shape[1 - axis],), allowed.times(allowed).summed(shape[axis])))

"""Long formulas on 8- and 16-bit pixels, which the compiler does on two at once."""

from math import prod

from tests.random.builder import Builder, step
from tests.random.values import I8, I16, I32, U8, U16, Range, Shape, Value, around_zero, constant

SMALL = around_zero(2**20)


def _leaf(b: Builder, shape: Shape) -> Value:
    element = b.pick([U8, U8, U8, I8, U16, I16])
    x = b.operand(element, shape) if b.chance(0.2) else b.tile(element, shape)
    return x.written(f"ct::element_cast<int>({x})", element=I32)


def _of_one(b: Builder, x: Value) -> Value:
    bits, factor, low, high = b.between(1, 6), b.between(-5, 9), *x.range
    narrow = b.pick([U8, U16])
    text, reach = b.pick(
        [
            (f"({x} >> {bits})", Range(low >> bits, high >> bits)),
            (f"({x} * {factor})", x.range.times(Range(factor, factor))),
            (f"({factor} - {x})", x.range.negated().plus(Range(factor, factor))),
            (f"ct::min(ct::max({x}, {factor}), 255)", Range(factor, 255)),
            (f"ct::abs({x})", Range(0, x.range.magnitude)),
            (f"({x} & {2**bits - 1})", Range(0, 2**bits - 1)),
            (f"ct::element_cast<int>(ct::element_cast<{narrow.name}>({x}))", narrow.exact),
        ]
    )
    return x.written(text, range=reach) if SMALL.covers(reach) else x


def _formula(b: Builder, leaves: list[Value], depth: int) -> Value:
    """It has the shape of the first leaf."""
    if depth == 0:
        return leaves[0]
    x = _formula(b, leaves, depth - 1)
    if b.chance(0.35):
        return _of_one(b, x)
    y = _formula(b, b.random.sample(leaves, len(leaves)), b.between(0, depth - 1))
    y = constant(b.pick([0, 1, 128, 255, -3, 65535])) if b.chance(0.2) else y
    z, relation = b.pick(leaves), b.pick(["<", "<=", ">", ">=", "==", "!="])
    total, difference = x.range.plus(y.range), x.range.plus(y.range.negated())
    text, reach = b.pick(
        [
            (f"({x} + {y})", total),
            (f"({x} - {y})", difference),
            (f"ct::abs({x} - {y})", Range(0, difference.magnitude)),
            (f"ct::max({x} - {y}, 0)", difference.joined(Range(0, 0))),
            (f"ct::min({x} + {y}, 65535)", total.joined(Range(65535, 65535))),
            (f"ct::{b.pick(['min', 'max'])}({x}, {y})", x.range.joined(y.range)),
            (f"ct::select({x} {relation} {y}, {leaves[0]}, {z})", leaves[0].range.joined(z.range)),
        ]
    )
    return x.written(text, range=reach) if SMALL.covers(reach) else x


@step(2)
def pixel_formula(b: Builder) -> None:
    shape = b.any_tile(min_rank=1).shape
    shape = shape if prod(shape) >= 512 else b.pick([(1024,), (16, 64), (8, 96)])
    element = b.pick([U8, U8, I8, U16])
    first = b.tile(element, shape)
    leaves = [first.written(f"ct::element_cast<int>({first})", element=I32)]
    leaves += [_leaf(b, shape) for _ in range(b.between(1, 2))]
    result = b.let(_formula(b, [b.let(leaf) for leaf in leaves], b.between(2, 4)))
    narrow = b.pick([U8, U16])
    b.let(
        result.written(
            f"ct::element_cast<{narrow.name}>({result})", element=narrow, range=narrow.exact
        )
    )

"""Arithmetic, comparisons, conversions and math functions."""

import math
from math import prod

from tests.random.builder import Builder, source, step
from tests.random.tensors import coordinates
from tests.random.values import (
    BF16,
    BIT,
    BOOL,
    F16,
    F32,
    F64,
    I32,
    INTEGERS,
    U32,
    ZERO,
    Element,
    Range,
    Shape,
    Value,
    around_zero,
    cast,
    constant,
    fitted,
    tile_type,
)

RING = {
    "{} + {}": Range.plus,
    "{} - {}": lambda a, b: a.plus(b.negated()),
    "{} * {}": Range.times,
    "ct::max({}, {})": lambda a, b: Range(max(a.low, b.low), max(a.high, b.high)),
    "ct::min({}, {})": lambda a, b: Range(min(a.low, b.low), min(a.high, b.high)),
}
DIVISIONS = ("{} / {}", "{} % {}", "ct::floordiv({}, {})", "ct::ceildiv({}, {})")
FUNCTIONS = {
    "ct::exp": math.exp,
    "ct::exp2": lambda x: 2**x,
    "ct::log": math.log,
    "ct::log2": math.log2,
    "ct::sqrt": math.sqrt,
    "ct::rsqrt": lambda x: x**-0.5,
    "ct::sin": math.sin,
    "ct::cos": math.cos,
    "ct::tanh": math.tanh,
    "tx::atan": math.atan,
    "tx::asinh": math.asinh,
    "tx::cbrt": lambda x: x ** (1 / 3),
    "tx::log1p": math.log1p,
    "tx::lgamma": math.lgamma,
    "tx::sigmoid": lambda x: 1 / (1 + math.exp(-x)),
}


def computes(element: Element) -> bool:
    return element.has_arithmetic


def is_integer(element: Element) -> bool:
    return element.is_integer


def _small(element: Element) -> Range:
    """Numbers whose products, plus one of them, the element holds."""
    return around_zero(min(math.isqrt(element.exact.high) - 1, 1000))


def _result(b: Builder, text: str, like: Value, reach: Range) -> Value:
    exact = like.element.exact
    assert exact.covers(reach) or like.element.wraps, (text, reach)
    return b.let(like.written(text, range=reach if exact.covers(reach) else exact))


def combine(b: Builder, left: Value, right: Value, shape: Shape) -> Value:
    form, element = b.pick([*RING, *list(RING)[:3]]), left.element
    if b.chance(0.5):
        left, right = right, left
    if not element.wraps and not element.exact.covers(RING[form](left.range, right.range)):
        left, right = (fitted(x, element, _small(element)) for x in (left, right))
    like = left.written("", shape=shape)
    return _result(b, form.format(left, right), like, RING[form](left.range, right.range))


@step(8)
def arithmetic(b: Builder) -> None:
    left = b.any_tile(accepts=computes)
    shape = left.shape
    if 1 in shape and b.chance(0.5):
        # Both operands stretch.
        other = b.shape(len(shape))
        wider = tuple(n if n > 1 else m for n, m in zip(shape, other, strict=True))
        if prod(wider) <= b.style.max_size:
            right = tuple(
                m if n == 1 else b.pick([1, n]) for n, m in zip(shape, wider, strict=True)
            )
            combine(b, left, b.tile(left.element, right), wider)
            return
    combine(b, left, b.operand(left.element, shape), shape)


@step(1)
def multiply_add(b: Builder) -> None:
    first = b.any_tile(accepts=computes)
    element, small = first.element, _small(first.element)
    first = fitted(first, element, small)
    second, third = (b.operand(element, first.shape, small) for _ in range(2))
    form = b.pick(["ct::fma({}, {}, {})", "{} * {} + {}"])
    reach = first.range.times(second.range).plus(third.range)
    _result(b, form.format(first, second, third), first, reach)


@step(1)
def unary(b: Builder) -> None:
    x = b.any_tile(accepts=computes)
    x = fitted(x, x.element, x.element.exact)
    if b.chance(0.5):
        _result(b, f"-{x}", x, x.range.negated())
    else:
        _result(b, f"ct::abs({x})", x, Range(0, x.range.magnitude))


@step(1.5)
def divide(b: Builder) -> None:
    x = b.any_tile(accepts=is_integer)
    divisor = b.operand(x.element, x.shape, Range(1, 9))
    if not x.element.wraps and divisor.shape is not None and b.chance(0.3):
        divisor = divisor.written(f"-{divisor}")
    reach = around_zero(max(x.range.magnitude, 1)).clipped(x.element.exact)
    _result(b, b.pick(DIVISIONS).format(x, divisor), x, reach)


@step(1.5)
def bits(b: Builder) -> None:
    x = b.any_tile(accepts=is_integer)
    element, kind = x.element, b.pick(["&", "|", "^", "^", ">>", "<<", "mulhi"])
    if not element.wraps:
        x = fitted(x, element, around_zero(element.exact.high // 16))
    if kind in ("<<", ">>"):
        count = b.operand(element, x.shape, Range(0, 3))
        x = fitted(x, element, Range(0, element.exact.high)) if kind == "<<" else x
        x = x if element.wraps else fitted(x, element, around_zero(element.exact.high // 16))
        reach = x.range.times(Range(0, 8)) if kind == "<<" else x.range.joined(ZERO)
        _result(b, f"{x} {kind} {count}", x, reach)
    elif kind == "mulhi" and element.wraps:
        _result(b, f"ct::mulhi({x}, {b.operand(element, x.shape)})", x, element.exact)
    elif kind != "mulhi":
        y = b.operand(element, x.shape, None if element.wraps else _small(element))
        top = 2 ** max(x.range.magnitude, y.range.magnitude).bit_length()
        _result(
            b, f"{x} {kind} {y}", x, Range(-top if x.range.joined(y.range).low < 0 else 0, top - 1)
        )


def comparison(b: Builder, x: Value) -> Value:
    other = constant(b.between(*x.range.clipped(x.element.exact)), x.element)
    if b.may_nest and b.chance(0.5):
        other = b.operand(x.element, x.shape)
    symbol = b.pick(["<", "<=", ">", ">=", "==", "!="])
    return Value(f"({x} {symbol} {other})", BOOL, x.shape, BIT)


@step(1)
def compare(b: Builder) -> None:
    x = b.any_tile(accepts=computes)
    mask = comparison(b, fitted(x, x.element, x.element.exact))
    if b.chance(0.4):
        form = b.pick(["{} & {}", "{} | {}", "{} ^ {}", "{} && !{}", "!{} || {}"])
        mask = mask.written(form.format(mask, b.operand(BOOL, x.shape)))
    b.let(mask)


@step(2.5)
def select(b: Builder) -> None:
    x = b.any_tile()
    mask = b.operand(BOOL, x.shape)
    other = b.operand(x.element, x.shape) if b.style.is_extended else b.tile(x.element, x.shape)
    first, second = b.random.sample([x, other], 2)
    b.let(x.written(f"ct::select({mask}, {first}, {second})", range=x.range.joined(other.range)))


@step(3)
def convert(b: Builder) -> None:
    x, element = b.any_tile(), b.element()
    if element in (F16, BF16) and x.range.magnitude < 60_000:
        # It may round, but to a whole number.
        reach = (
            x.range if element.exact.covers(x.range) else around_zero(x.range.magnitude * 65 // 64)
        )
        b.let(cast(x, element).written(cast(x, element).text, range=reach))
    elif element.wraps and x.element.is_integer and not element.exact.covers(x.range):
        b.let(x.written(cast(x, element).text, element=element, range=element.exact))
    elif element in INTEGERS and x.element in (F32, F64) and b.style.is_extended:
        low, high = element.exact
        if low <= x.range.low or element.wraps:
            reach = Range(*(min(max(end, low), high) for end in x.range))
            text = f"tx::saturate_cast<{element.name}>({x})"
            b.let(x.written(text, element=element, range=reach))
    else:
        b.let(fitted(x, element, element.exact))


@step(0.5)
def reinterpret(b: Builder) -> None:
    """The bits of a whole number other than zero, which has two signs."""
    x = b.tile(F32, b.any_tile().shape, Range(1, 1000))
    b.let(Value(f"ct::element_bitcast<u32>({x})", U32, x.shape, U32.exact))


@step(1)
def math_function(b: Builder) -> None:
    """Rounded down after a shift that keeps every result well away from a whole number."""
    name, element, arguments = b.pick(list(FUNCTIONS)), b.pick([F32, F32, F64]), Range(1, 6)
    x = b.tile(element, b.any_tile().shape, arguments)
    results = [8 * FUNCTIONS[name](n) for n in range(arguments.low, arguments.high + 1)]
    shift = max(range(16), key=lambda s: min(0.5 - abs((r + s / 16) % 1 - 0.5) for r in results))
    text = f"ct::floor({name}({x}) * 8 + {shift / 16}f)"
    b.let(x.written(text, range=Range(math.floor(min(results)), math.ceil(max(results)) + 1)))


@step(1)
def scalar_arithmetic(b: Builder) -> None:
    left, right = b.index(12), b.scalar(I32, around_zero(20))
    form = b.pick(list(RING))
    b.let(left.written(form.format(left, right), range=RING[form](left.range, right.range)))


@source(1.5)
def counted(b: Builder, element: Element, shape: Shape, allowed: Range) -> Value:
    if not shape or b.chance(0.5):
        start = b.index(8)
        reach = start.range.plus(Range(0, prod(shape) - 1))
        return Value(f"(ct::iota<{tile_type(I32, shape)}>() + {start})", I32, shape, reach)
    lines = [coordinates(b, shape, axis) for axis in range(len(shape))]
    factors = [b.pick([1, 1, -1, 2, 3]) for _ in lines]
    text = " + ".join(f"{line} * {factor}" for line, factor in zip(lines, factors, strict=True))
    return Value(f"({text})", I32, shape, around_zero(3 * sum(shape)))


@source(1)
def filled(b: Builder, element: Element, shape: Shape, allowed: Range) -> Value:
    value = b.scalar(element, allowed)
    return value.written(f"ct::full<{tile_type(element, shape)}>({value})", shape=shape)


@source(3)
def compared(b: Builder, element: Element, shape: Shape, allowed: Range) -> Value | None:
    if element != BOOL or not b.may_nest:
        return None
    return comparison(b, b.tile(b.element(computes), shape))

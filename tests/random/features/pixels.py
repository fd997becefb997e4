"""Arithmetic on pixels: literals, saturation, differences, rounding and wide sums."""

from math import prod

from tests.random.builder import Builder, step
from tests.random.features.elementwise import is_integer
from tests.random.values import (
    F32,
    F64,
    I32,
    I64,
    INTEGERS,
    Range,
    Value,
    around_zero,
    fitted,
    with_length,
)


@step(1)
def literal(b: Builder) -> None:
    x = b.any_tile(accepts=lambda element: element.wraps)
    if not b.style.is_extended:
        return
    number = b.pick([0, 1, 15, 255, b.between(0, min(x.element.exact.high, 0xFFFF))])
    forms = ["{1} - {0}", "{0} & {1}", "{0} & ~{1}", "{0} * {1}", "ct::min({0}, {1})"]
    forms += ["ct::select({0} > {1}, {0}, {1})", "ct::select({0} != {1}, 0, {0})"]
    b.let(x.written(b.pick(forms).format(x, number), range=x.element.exact))


@step(1)
def saturate(b: Builder) -> None:
    x = b.any_tile(accepts=is_integer)
    if not b.style.is_extended:
        return
    element, y = x.element, b.operand(x.element, x.shape)
    if b.chance(0.4):
        unsigned = next(e for e in INTEGERS if e.wraps and e.size == element.size)
        both = x.range.joined(y.range)
        reach = Range(0, both.high - both.low)
        text = f"ct::element_cast<{unsigned.name}>(tx::abs_diff({x}, {y}))"
        b.let(Value(text, unsigned, x.shape, reach))
        return
    name, term = b.pick([("add_sat", y.range), ("sub_sat", y.range.negated())])
    low, high = element.exact
    reach = Range(*(min(max(end, low), high) for end in x.range.plus(term)))
    text = f"tx::{name}({x}, {y})"
    # The ranges leave out a signed type's lowest value.
    text = text if element.wraps else f"ct::max({text}, {element.literal(low)})"
    b.let(x.written(text, range=reach))


@step(0.5)
def round_quarters(b: Builder) -> None:
    x = b.tile(b.pick([F32, F32, F64]), b.any_tile().shape, around_zero(1000))
    if b.style.is_extended:
        b.let(x.written(f"tx::{b.pick(['round', 'rint'])}({x} * 0.25f)", range=around_zero(250)))


@step(1)
def wide_sum(b: Builder) -> None:
    x = b.any_tile(min_rank=1, accepts=is_integer)
    if not b.style.is_extended:
        return
    x = fitted(x, x.element, around_zero(2**32))
    name, axis = b.pick(["wide_sum", "wide_sum", "count"]), b.random.randrange(len(x.shape))
    text, shape, count = b.pick(
        [
            (f"tx::{name}({x})", None, prod(x.shape)),
            (f"tx::{name}<{axis}>({x})", with_length(x.shape, axis, 1), x.shape[axis]),
        ]
    )
    if name == "wide_sum" and b.chance(0.2):
        text, shape, count = f"tx::wide_partial_sum<{axis}>({x})", x.shape, x.shape[axis]
    reach = Range(0, count) if name == "count" else x.range.summed(count)
    total = Value(text, x.element, shape, reach)
    element = I32 if I32.exact.covers(reach) else I64
    b.let(total.written(f"ct::element_cast<{element.name}>({total})", element=element))

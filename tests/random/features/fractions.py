"""Formulas in float on numbers that are not whole, with infinities and NaN among them.

A formula's two inputs are whole numbers, and are stored beside its result. From them the host works
out the result and a bound on its error, with the functions of model.h.
"""

from math import prod

from tests.random.builder import Builder, step
from tests.random.values import F32, I32, Range, Shape, around_zero, shape_type, tile_type

# What an array holds where its statement never ran; harness.h knows it too.
UNSET = 1000
INPUTS = around_zero(40)
FRACTIONS = ("0.1f", "0.37f", "-0.7f", "0.18033688f", "1.3e-3f", "-2.6f")
SPECIALS = ("INFINITY", "-INFINITY", "-INFINITY", "NAN")
MAX_SIZE = 4096


def _leaf(b: Builder) -> str:
    whole = b.pick(["x", "y"])
    if b.chance(0.25):
        whole = f"on_tiles::replaced({whole}, {b.between(-3, 7)}.0f, {b.pick(SPECIALS)})"
    return f"({whole} * {b.pick(FRACTIONS)}{f' + {b.pick(FRACTIONS)}' * b.chance(0.5)})"


def _formula(b: Builder, shape: Shape, depth: int) -> str:
    """The result has the whole shape."""
    if depth == 0:
        return _leaf(b)
    left, right = _formula(b, shape, depth - 1), _formula(b, shape, b.between(0, depth - 1))
    axis = b.between(0, 1)
    weights = f"ct::exp({left} - ct::reduce_max<{axis}>({left}))"
    forms = [f"({left} {operator} {right})" for operator in "+-*/"] + [
        f"ct::max({left}, {right})",
        f"ct::sqrt(ct::abs({left}))",
        f"ct::partial_sum<{axis}>({left})",
        f"({left} - ct::sum<{axis}>({right}) * {b.pick(FRACTIONS)})",
        f"({left} / ct::sum<{axis}>(ct::abs({right})))",
        weights,
        f"({weights} / ct::sum<{axis}>({weights}))",
    ]
    if shape[0] <= 64:
        forms.append(f"({left} + ct::sum<1>(on_tiles::gram({left}, {right})))")
    return b.pick(forms)


@step(4)
def compute_with_fractions(b: Builder) -> None:
    earlier = [v.shape for v in b.values() if v.shape and len(v.shape) == 2]
    shape = b.pick(earlier) if earlier and b.chance(0.6) else b.shape(2)
    size = prod(shape)
    if size * b.kernel.blocks > 4 * MAX_SIZE or size > MAX_SIZE or max(shape) > 256:
        return
    x, y = b.tile(F32, shape, INPUTS), b.tile(F32, shape, INPUTS)
    formula = _formula(b, shape, b.between(1, 2))
    array = b.array(F32, b.kernel.blocks * 3 * size, Range(UNSET, UNSET), is_written=True)
    on_host = formula.replace("ct::", "model::").replace("on_tiles::", "model::")
    array.model = (
        f"{shape[0]}, {shape[1]}, [](const auto& x, const auto& y) {{ return {on_host}; }}"
    )
    cells = f"{array.name} + {b.block} * {3 * size} + ct::iota<{tile_type(I32, shape)}>()"
    result = f"ct::broadcast<{shape_type(shape)}>({formula})"
    b.emit(
        f"{{ auto x = {x}, y = {y}; auto at = {cells}; ct::store(at, x); "
        f"ct::store(at + {size}, y); ct::store(at + {2 * size}, {result}); }}"
    )

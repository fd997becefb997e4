"""Complex tiles, which go from memory or from two real tiles to memory and to two real tiles."""

from tests.random.builder import Builder, step
from tests.random.values import F32, F64, Element, Range, Shape, Value, around_zero, shape_type

PARTS = around_zero(7)
PRODUCTS = around_zero(2 * PARTS.high**2)


def _span(b: Builder, part: Element, shape: Shape, is_written: bool) -> str:
    """About as large as the tile. Each block writes its own."""
    rows, columns = (max(length + b.pick([0, 0, -1, 3]), 1) for length in shape)
    size = 2 * rows * columns
    array = b.array(part, size * (b.kernel.blocks if is_written else 1), PARTS, is_written)
    number = f"{'' if is_written else 'const '}cuda::std::complex<{part.name}>"
    start = f"{array.name} + {b.block} * {size}" if is_written else array.name
    extents = f"ct::extents{{{b.length(rows)}, {b.length(columns)}}}"
    layout = f"ct::layout_{b.pick(['right', 'right', 'left'])}{{}}"
    return f"ct::tensor_span{{reinterpret_cast<{number}*>({start}), {extents}, {layout}}}"


def _numbers(b: Builder, part: Element, shape: Shape) -> str:
    if b.chance(0.3):
        return f"tx::make_complex({b.tile(part, shape, PARTS)}, {b.operand(part, shape, PARTS)})"
    border = b.pick(["zero", "zero", "zero", "mirror"])
    place = f"{_span(b, part, shape, False)}, {b.index(3)}, {b.index(3)}"
    return f"tx::load_at<{shape_type(shape)}, tx::border::{border}>({place})"


@step(0.7)
def complex_formula(b: Builder) -> None:
    if not b.style.is_extended:
        return
    part, reach = b.pick([F32, F32, F64]), PRODUCTS
    if b.chance(0.4):
        rows, columns, depth = (b.pick([3, 8, 16]) for _ in range(3))
        text = (
            f"ct::matmul({_numbers(b, part, (rows, depth))}, {_numbers(b, part, (depth, columns))})"
        )
        shape, reach = (rows, columns), reach.times(Range(0, depth))
    else:
        shape = b.shape(2)
        text = f"({_numbers(b, part, shape)} {b.pick('+-**')} tx::conj({_numbers(b, part, shape)}))"
    name = b.name("v")
    b.emit(f"auto {name} = {text};", defines=name, has_effect=False)
    if b.chance(0.5):
        b.emit(f"tx::store_at({_span(b, part, shape, True)}, {name}, {b.index(2)}, {b.index(2)});")
    for member in ("real", "imag"):
        b.let(Value(f"{name}.{member}()", part, shape, reach))

"""Narrow pixels at odd positions: gathers of neighbours, and tiles and halos at any column."""

from tests.random.builder import Builder, step
from tests.random.features.memory import borders
from tests.random.values import I8, I32, U8, U16, ZERO, Element, Range, Value, shape_type


def _image(b: Builder, lengths: tuple[int, ...]) -> tuple[str, Element, Range]:
    element = b.pick((U8, U8, I8, U16))
    values = b.data_range(element, element.exact)
    count = lengths[0] * lengths[1] * (lengths[2] if len(lengths) > 2 else 1)
    array = b.array(element, count, values, is_written=False)
    extents = ", ".join(f"int({b.length(length)})" for length in lengths[:2])
    channels = "".join(f", {length}_ic" for length in lengths[2:])
    span = f"ct::tensor_span{{{array.name}, ct::extents{{{extents}{channels}}}}}"
    return span, element, values.joined(ZERO)


@step(2)
def gather_neighbours(b: Builder) -> None:
    if not b.style.is_extended or not b.may_nest:
        return
    channels = b.pick(((), (2,), (3,), (3,)))
    height, width = b.between(1, 5), b.pick((4, 12, 20, 21))
    span, element, values = _image(b, (height, width, *channels))
    pixels = (b.pick((1, 3, 4)), b.pick((8, 32, 40)), *[1] * len(channels))
    row = b.let(b.tile(I32, pixels, Range(-1, height)))
    column = b.let(b.tile(I32, pixels, Range(-6, width + 3)))
    border = b.pick(("zero", "clamp"))
    last = "".join(f", tx::arange<{count}, 2, 3>()" for count in channels)
    for dx in b.random.sample(range(-1, 3), b.between(1, 4)):
        text = f"tx::load_gather<tx::border::{border}>({span}, {row}, {column} + {dx}{last})"
        b.let(Value(text, element, (*pixels[:2], *channels), values))


@step(2)
def load_at_any_column(b: Builder) -> None:
    if not b.style.is_extended or not b.may_nest:
        return
    span, element, values = _image(b, (b.between(1, 20), b.pick((16, 150, 160, 192))))
    shape, reach = (b.pick((8, 16, 32)), b.pick((32, 64))), b.pick((0, 0, 1, 4))
    column = b.pick((str(b.between(-20, 100)), f"int({b.index(120)}) - 20"))
    whole = shape_type((shape[0], shape[1] + reach))
    text = f"tx::load_at<{whole}, {borders(b, 2)}>({span}, {b.between(-3, 3)}, {column})"
    if reach:
        text = f"tx::window<{shape_type(shape)}>({text}, 0, {b.between(0, reach)})"
    b.let(Value(text, element, shape, values))

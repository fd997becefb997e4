"""Windows of one halo as the factors of a product, in a loop over the taps of a filter."""

from tests.random import tensors
from tests.random.builder import Builder, step
from tests.random.features import control
from tests.random.features.memory import load
from tests.random.values import (
    BF16,
    F16,
    F32,
    I8,
    I32,
    TF32,
    ZERO,
    Value,
    around_zero,
    commas,
    shape_type,
    tile_type,
)

FACTORS = around_zero(7)
MAX_BLOCKS = 6


@step(0.6)
def convolve(b: Builder) -> None:
    if (
        not b.style.is_extended
        or b.trips() > 1
        or len(b.scopes) > 2
        or b.kernel.blocks > MAX_BLOCKS
    ):
        return
    element = b.pick([F16, F16, BF16, BF16, TF32, I8])
    height, width = b.pick(
        [(1, 64), (2, 64), (2, 32), (4, 16), (8, 8), (8, 16), (2, 8), (4, 12), (1, 16)]
    )
    channels, filters = b.pick([32, 32, 64, 128]) // element.size, b.pick([8, 16, 24, 32, 64])
    stride, reach = b.pick([1, 1, 1, 2]), b.pick([2, 3, 3])
    halo_shape = ((height - 1) * stride + reach, (width - 1) * stride + reach, channels)
    shape, sums = (height * width, filters), F32 if element.is_floating else I32
    zeros = Value(f"ct::zeros<{tile_type(sums, shape)}>()", sums, shape, ZERO)
    total = control.carry(b, zeros, FACTORS.times(FACTORS).summed(2 * reach * reach * channels))

    def loaded(tile_shape, axis: int, counter: Value) -> Value:
        return load(b, tensors.new_site(b, element, tile_shape, FACTORS, indices={axis: counter}))

    with control.loop(b, 2) as part:
        halo = loaded(halo_shape, 2, part)
        with control.loop(b, reach * reach) as tap:
            offsets = [f"{tap} / {reach} % {reach}", f"{tap} % {reach}", 0]
            shapes = [shape_type((height, width, channels)), shape_type((stride, stride, 1))]
            window = f"tx::window<{commas(shapes)}>({halo}, {commas(offsets)})"
            pixels = f"ct::reshape<{shape_type((height * width, channels))}>({window})"
            if b.chance(0.5):
                weights = loaded((channels, filters), 0, tap).text
            else:
                weights = f"ct::transpose({loaded((filters, channels), 1, tap)})"
            b.emit(f"{total} = ct::mma({pixels}, {weights}, {total});")

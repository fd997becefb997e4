"""Turns a seed into a kernel."""

import importlib
import random
from pathlib import Path

from tests.random import values as v
from tests.random.builder import SOURCES, STEPS, Builder, Style
from tests.random.features.attention import attend
from tests.random.features.convolutions import convolve
from tests.random.features.hints import kernel_hints
from tests.random.features.memory import loaded, store_unused
from tests.random.features.pipelines import pipeline
from tests.random.features.products import contract, contract_repeatedly
from tests.random.program import Kernel

for feature in sorted(Path(__file__).with_name("features").glob("*.py")):
    importlib.import_module(f"tests.random.features.{feature.stem}")

ELEMENTS = (*v.INTEGERS, *v.FLOATS, v.BOOL, v.TF32, v.I32, v.F32, v.F32, v.F32, v.F16, v.BF16)
POWERS_OF_TWO = (1, 2, 4, 8, 8, 16, 16, 32, 32, 64, 64, 128, 256, 1024)
OTHER_LENGTHS = (3, 3, 5, 6, 7, 9, 10, 12, 17, 18, 24, 31, 33, 34, 40, 48, 66, 96, 100, 176, 257)
SIZES = (64, 256, 1024, 2048, 4096, 8192, 65536)
GRIDS = ((1, 1, 1),) * 3 + ((2, 1, 1), (3, 1, 1), (2, 2, 1), (1, 3, 1), (2, 1, 2), (3, 2, 1))
# More blocks than the emulator keeps resident.
LARGE_GRIDS = ((11, 1, 1), (5, 2, 1), (2, 3, 2))


def _varied(weights: dict, generator: random.Random, factors: tuple[float, ...]) -> dict:
    """Each kernel stresses a few features. The order must not depend on that of the imports."""
    ordered = sorted(weights, key=lambda function: (function.__module__, function.__name__))
    return {function: weights[function] * generator.choice(factors) for function in ordered}


def _style(generator: random.Random) -> Style:
    is_extended, has_fp8 = generator.random() < 0.55, generator.random() < 0.08
    lengths = generator.choices(POWERS_OF_TWO, k=2 if is_extended else 4)
    lengths += generator.choices(OTHER_LENGTHS, k=generator.choice([0, 2, 3]) * is_extended)
    return Style(
        elements=generator.choices(ELEMENTS, k=3) + [generator.choice(v.FP8)] * has_fp8,
        lengths=lengths,
        ranks=generator.choices(range(6), (1, 5, 12, 5, 2, 1), k=2),
        max_size=generator.choices(SIZES, (4, 4, 8, 4, 4, 3, 1))[0],
        is_extended=is_extended,
        has_fp8=has_fp8,
        tidiness=generator.choice([1, 1, 1, 0.8, 0.2]),
        steps=_varied(STEPS, generator, (0.01, 0.01, 1, 1, 4)),
        sources=_varied(SOURCES, generator, (0.3, 1, 1, 2)),
    )


def _favour_tensor_cores(style: Style) -> None:
    """The pipelines take only kernels in which much is regular, which chance alone seldom makes."""
    style.tidiness = 1
    style.lengths = (16, 32, 64, 64, 128)
    style.steps[contract] = sum(style.steps.values()) / 4
    style.sources[loaded] *= 3


def generate(seed: int) -> Kernel:
    generator = random.Random(seed)
    grid = generator.choice(LARGE_GRIDS if generator.random() < 0.1 else GRIDS)
    builder = Builder(Kernel(f"kernel_{seed}", grid), _style(generator), generator)
    builder.kernel.hints = kernel_hints(builder)
    if generator.random() < 0.4:
        _favour_tensor_cores(builder.style)
        builder.add_steps(generator.choice([0, 0, 1]))
        loops = [contract] * 4 + [pipeline] * 6 + [contract_repeatedly, convolve, attend]
        generator.choice(loops)(builder)
        builder.add_steps(generator.randint(0, 2))
    else:
        builder.add_steps(generator.randint(1, 6))
    while not builder.values() and not any(array.is_written for array in builder.kernel.arrays):
        builder.add_steps(1)
    store_unused(builder)
    return builder.kernel

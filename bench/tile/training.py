"""A training step of the example transformer, with tile kernels and in plain PyTorch."""

import statistics
import time
from collections.abc import Callable

import torch

from bench.tile.folder import Candidate

ROUNDS, STEPS = 7, 5


def _timed(step: Callable[[], torch.Tensor]) -> tuple[float, float]:
    """Return the milliseconds of a step, host time included, and the last loss."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    losses = [step() for _ in range(STEPS)]
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / STEPS * 1e3, float(losses[-1])


def measure_training(candidate: Candidate) -> dict[str, float]:
    """Return both times. Both models are compiled with torch.compile, and take turns."""
    # Importable once the candidates are built.
    import tile2cu
    from examples.transformer.layers import Plain, Tiles
    from examples.transformer.train import (
        GRADIENT_TOLERANCE,
        TOLERANCE,
        Size,
        gradient_error,
        trainer,
    )

    if candidate.library is None:
        raise RuntimeError(candidate.failure)
    size = Size()
    tiles, library = Tiles(tile2cu.load(candidate.library), size.head), Plain(size.head)
    error = gradient_error(tiles, library, size, "cuda")
    steps = [trainer(layers, size, "cuda") for layers in (tiles, library)]
    rounds = [[_timed(step) for step in steps] for _ in range(1 + ROUNDS)]
    losses = [(ours, plain) for (_, ours), (_, plain) in rounds]
    is_near = all(abs(ours - plain) <= TOLERANCE * plain for ours, plain in losses)
    if not (is_near and error <= GRADIENT_TOLERANCE):
        raise RuntimeError(f"gradients differ by {error:.2%}; times and losses: {rounds}")
    return {
        f"transformer's training step with {name}, ms": statistics.median(
            each[index][0] for each in rounds[1:]
        )
        for index, name in enumerate(("tile kernels", "torch.compile"))
    }

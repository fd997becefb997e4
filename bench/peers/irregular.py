"""Workloads whose addresses or control flow depend on the data."""

from functools import partial
from pathlib import Path

import torch
import triton
import triton.language as tl
from torch import Tensor

from bench.harness.case import (
    DEVICE,
    Case,
    mismatch_share,
    new_output,
    normal,
    tuned,
)
from bench.harness.config import configs
from bench.harness.device import multiprocessors
from bench.peers.cuda import cub

TOP_TENTH = 1.28125
"""A tenth of a standard normal distribution lies above this."""
FLOPS_PER_ORBIT_STEP = 8
_CUB = Path(__file__).with_name("cub.cu")


@triton.jit
def _histogram(values: tl.tensor, counts: tl.tensor, n: tl.constexpr, block: tl.constexpr) -> None:
    mine = tl.zeros((256,), tl.int32)
    for start in range(tl.program_id(0) * block, n, tl.num_programs(0) * block):
        chunk = tl.load(values + tl.multiple_of(start, block) + tl.arange(0, block))
        mine += tl.histogram(chunk.to(tl.int32), 256)
    tl.atomic_add(counts + tl.arange(0, 256), mine, sem="relaxed")


def _triton_histogram(values: Tensor, *, block: int, warps: int, per_sm: int) -> Tensor:
    counts = torch.zeros(256, dtype=torch.int32, device=DEVICE)
    _histogram[(per_sm * multiprocessors(),)](values, counts, len(values), block, num_warps=warps)
    return counts


def histogram(n: int) -> Case:
    """256 counts of uniformly random bytes."""
    values = torch.randint(256, (n,), dtype=torch.uint8, device=DEVICE)
    counts = new_output((256,), torch.int32)

    def by_cub() -> Tensor:
        cub(_CUB, "histogram", values, counts, n)
        return counts

    candidates = configs(
        "block warps per_sm", (512, 1, 32), (2048, 4, 16), (4096, 4, 8), (8192, 8, 4)
    )
    return Case(
        arguments=[values, counts],
        outputs=[counts],
        expected=[torch.stack([(values == value).sum() for value in range(256)])],
        tolerance=0.0,
        error=mismatch_share,
        least_bytes=n + counts.nbytes,
        peers={
            "torch": lambda: torch.bincount(values, minlength=256),
            "cub": by_cub,
            **tuned("triton", partial(_triton_histogram, values), candidates),
        },
    )


@triton.jit
def _kept_before(states: tl.tensor, tile: tl.tensor, window: tl.constexpr) -> tl.tensor:
    """Sum earlier tiles' counts, back to the nearest one that has published a running total.

    A state is 4 * count plus 1 for a tile's own count or 2 for a running total; 0 is unset.
    `window` equals the thread count, so that every warp acts on the same reading.
    """
    back = tl.arange(0, window)
    total = 0
    nearest = tile - 1
    while nearest >= 0:
        state = tl.load(states + nearest - back, back <= nearest, 2, volatile=True)
        stop = tl.min(tl.where((state & 1) == 0, 2 * back + (state != 0), 2 * window))
        found = (stop & 1) == 1
        usable = (stop + 1) // 2
        total += tl.sum(tl.where(back < usable, state >> 2, 0))
        nearest = tl.where(found, -1, nearest - usable)
    return total


@triton.jit
def _compact(
    values: tl.tensor,
    threshold: float,
    kept: tl.tensor,
    count: tl.tensor,
    states: tl.tensor,
    block: tl.constexpr,
    window: tl.constexpr,
) -> None:
    """One pass with decoupled look-back. Tickets order the tiles, so that waiting is safe."""
    tiles = tl.num_programs(0)
    tile = tl.atomic_add(states + tiles, 1, sem="relaxed")
    chunk = tl.load(values + tile * block + tl.arange(0, block))
    keep = chunk > threshold
    mine = tl.sum(keep.to(tl.int32))
    tl.atomic_xchg(states + tile, 4 * mine + 1, sem="relaxed")
    before = _kept_before(states, tile, window)
    tl.atomic_xchg(states + tile, 4 * (before + mine) + 2, sem="relaxed")
    tl.store(kept + before - 1 + tl.cumsum(keep.to(tl.int32), 0), chunk, keep)
    tl.store(count, before + mine, tile == tiles - 1)


def _triton_compact(
    values: Tensor, threshold: float, *, block: int, warps: int
) -> tuple[Tensor, Tensor]:
    tiles = len(values) // block
    kept, count = new_output(values.shape, values.dtype), new_output((), torch.int32)
    states = torch.zeros(tiles + 1, dtype=torch.int32, device=DEVICE)
    _compact[(tiles,)](values, threshold, kept, count, states, block, 32 * warps, num_warps=warps)
    return kept, count


def _torch_compact(values: Tensor, threshold: float) -> tuple[Tensor, int]:
    kept = values.masked_select(values > threshold)
    return kept, len(kept)


def compaction(n: int) -> Case:
    """The f32 values above a threshold, in order, as (buffer, number of values in it)."""
    values = normal(n)
    outputs = [torch.empty_like(values), new_output((), torch.int32)]
    kept = values[values.double() > TOP_TENTH]

    def by_cub() -> list[Tensor]:
        cub(_CUB, "keep_above", values, *outputs, n, TOP_TENTH)
        return outputs

    candidates = configs(
        "block warps", (1024, 1), (2048, 1), (2048, 2), (4096, 2), (4096, 4), (8192, 4)
    )
    return Case(
        arguments=[values, TOP_TENTH, *outputs],
        outputs=outputs,
        expected=[kept],
        tolerance=0.0,
        error=lambda got, expected: mismatch_share([got[0][: int(got[1])]], expected),
        least_bytes=values.nbytes + kept.nbytes,
        peers={
            "torch": partial(_torch_compact, values, TOP_TENTH),
            "cub": by_cub,
            **tuned("triton", partial(_triton_compact, values, TOP_TENTH), candidates),
        },
    )


@triton.jit
def _mandelbrot(
    reals: tl.tensor,
    imaginaries: tl.tensor,
    out: tl.tensor,
    side: tl.constexpr,
    limit: tl.constexpr,
    rows: tl.constexpr,
    cols: tl.constexpr,
    burst: tl.constexpr,
) -> None:
    """Iterate a tile in unrolled bursts until every point has left; none comes back."""
    tl.static_assert(limit % burst == 0)
    col = tl.program_id(0) * cols + tl.arange(0, cols)[None, :]
    row = tl.program_id(1) * rows + tl.arange(0, rows)[:, None]
    c_re, c_im = tl.broadcast(tl.load(reals + col), tl.load(imaginaries + row))
    re, im = c_re, c_im
    steps = tl.zeros((rows, cols), tl.float32)
    done = 0
    while done < limit:
        for _ in tl.static_range(burst):
            im_squared = im * im
            steps = tl.where(tl.fma(re, re, im_squared) <= 4.0, steps + 1.0, steps)
            re, im = tl.fma(re, re, c_re - im_squared), tl.fma(re + re, im, c_im)
        done += burst
        done = tl.where(tl.max(steps) < done, limit, done)
    tl.store(out + row * side + col, steps.to(tl.int32))


def _triton_mandelbrot(
    reals: Tensor, imaginaries: Tensor, limit: int, *, rows: int, cols: int, burst: int, warps: int
) -> Tensor:
    side = len(reals)
    out = new_output((side, side), torch.int32)
    _mandelbrot[(side // cols, side // rows)](
        reals, imaginaries, out, side, limit, rows, cols, burst, num_warps=warps
    )
    return out


def _torch_mandelbrot(reals: Tensor, imaginaries: Tensor, limit: int) -> Tensor:
    c = torch.complex(reals[None, :], imaginaries[:, None])
    z = c.clone()
    steps = torch.zeros(c.shape, dtype=torch.int32, device=DEVICE)
    for _ in range(limit):
        steps += z.abs() <= 2
        torch.addcmul(c, z, z, out=z)
    return steps


def mandelbrot(side: int, limit: int) -> Case:
    """How many of the iterates z1 = c, z2, ... have |z| <= 2, over [-2, 1] x [-1.5, 1.5]."""
    ramp = torch.arange(side, device=DEVICE) + torch.rand(2, side, device=DEVICE)
    reals, imaginaries = ramp[0] * (3 / side) - 2, ramp[1] * (3 / side) - 1.5
    steps = _torch_mandelbrot(reals.double(), imaginaries.double(), limit)
    out = torch.empty_like(steps)
    candidates = configs(
        "rows cols burst warps",
        (8, 16, 8, 1),
        (8, 16, 16, 1),
        (16, 16, 8, 1),
        (16, 16, 16, 1),
        (16, 32, 8, 1),
        (16, 32, 16, 2),
        (32, 32, 16, 4),
    )
    return Case(
        arguments=[reals, imaginaries, out],
        outputs=[out],
        expected=[steps],
        tolerance=5e-3,  # Share of pixels: orbits near the boundary are chaotic.
        error=mismatch_share,
        least_bytes=8 * side + out.nbytes,
        operations=FLOPS_PER_ORBIT_STEP * int(steps.sum()),
        peers={
            "torch": partial(_torch_mandelbrot, reals, imaginaries, limit),
            **tuned("triton", partial(_triton_mandelbrot, reals, imaginaries, limit), candidates),
        },
    )

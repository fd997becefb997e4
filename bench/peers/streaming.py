"""Memory-bound workloads: elementwise, row-wise, transposing and reducing."""

from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn import functional

from bench.harness.case import (
    DEVICE,
    Case,
    mismatch_share,
    new_output,
    normal,
    tuned,
)
from bench.harness.config import configs

EPSILON = 1e-6
BF16_TOLERANCE = 4e-3
_ROW_CONFIGS = configs("warps", (2,), (4,), (8,), (16,))


@triton.jit
def _add(x: tl.tensor, y: tl.tensor, out: tl.tensor, n: tl.constexpr, block: tl.constexpr) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(out + at, tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


def _triton_add(x: Tensor, y: Tensor, *, block: int, warps: int) -> Tensor:
    out = new_output(x.shape, x.dtype)
    _add[(triton.cdiv(len(x), block),)](x, y, out, len(x), block, num_warps=warps)
    return out


def vector_add(n: int) -> Case:
    """x + y in f32."""
    x, y, out = normal(n), normal(n), new_output((n,), torch.float32)
    candidates = configs("block warps", (512, 4), (1024, 4), (1024, 8), (4096, 8))
    return Case(
        arguments=[x, y, out],
        outputs=[out],
        expected=[x.double() + y],
        tolerance=1e-7,
        least_bytes=12 * n,
        operations=n,
        peers={"torch": lambda: x + y} | tuned("triton", partial(_triton_add, x, y), candidates),
    )


@triton.jit
def _softmax(
    x: tl.tensor, out: tl.tensor, cols: tl.constexpr, head: tl.constexpr, tail: tl.constexpr
) -> None:
    """Hold a row as two powers of two: 5000 columns take 4096 + 1024 lanes, not 8192."""
    x += tl.program_id(0) * cols
    out += tl.program_id(0) * cols
    front = tl.load(x + tl.arange(0, head)).to(tl.float32)
    peak = tl.max(front)
    if tail > 0:
        at = head + tl.arange(0, tail)
        back = tl.load(x + at, at < cols, -float("inf")).to(tl.float32)
        peak = tl.maximum(peak, tl.max(back))
    front = tl.exp(front - peak)
    total = tl.sum(front)
    if tail > 0:
        back = tl.exp(back - peak)
        total += tl.sum(back)
        tl.store(out + at, back * (1.0 / total), at < cols)
    tl.store(out + tl.arange(0, head), front * (1.0 / total))


def _triton_softmax(x: Tensor, *, warps: int) -> Tensor:
    rows, cols = x.shape
    head = 1 << (cols.bit_length() - 1)
    tail = triton.next_power_of_2(cols - head) if cols > head else 0
    out = new_output(x.shape, x.dtype)
    _softmax[(rows,)](x, out, cols, head, tail, num_warps=warps)
    return out


def softmax(rows: int, cols: int) -> Case:
    """Softmax of each bf16 row."""
    x = normal(rows, cols, dtype=torch.bfloat16)
    out = torch.empty_like(x)
    return Case(
        arguments=[x, out],
        outputs=[out],
        expected=[x.double().softmax(1)],
        tolerance=BF16_TOLERANCE,
        least_bytes=2 * x.nbytes,
        operations=5 * x.numel(),
        peers={
            "torch": lambda: x.softmax(1),
            **tuned("triton", partial(_triton_softmax, x), _ROW_CONFIGS),
        },
    )


@triton.jit
def _rmsnorm(
    x: tl.tensor, gain: tl.tensor, out: tl.tensor, epsilon: tl.constexpr, cols: tl.constexpr
) -> None:
    col = tl.arange(0, cols)
    at = tl.program_id(0) * cols + col
    row = tl.load(x + at).to(tl.float32)
    gains = tl.load(gain + col).to(tl.float32)
    tl.store(out + at, row * tl.rsqrt(tl.sum(row * row) / cols + epsilon) * gains)


def _triton_rmsnorm(x: Tensor, gain: Tensor, *, warps: int) -> Tensor:
    out = new_output(x.shape, x.dtype)
    _rmsnorm[(len(x),)](x, gain, out, EPSILON, len(gain), num_warps=warps)
    return out


def rmsnorm(rows: int, cols: int) -> Case:
    """Root-mean-square normalisation of each bf16 row, with a gain for each column."""
    x, gain = normal(rows, cols, dtype=torch.bfloat16), normal(cols, dtype=torch.bfloat16)
    out = torch.empty_like(x)
    return Case(
        arguments=[x, gain, out],
        outputs=[out],
        expected=[x * (x.double().square().mean(1, True) + EPSILON).rsqrt() * gain],
        tolerance=BF16_TOLERANCE,
        least_bytes=2 * x.nbytes + gain.nbytes,
        operations=4 * x.numel(),
        peers={
            "torch": lambda: functional.rms_norm(x, (cols,), gain, EPSILON),
            **tuned("triton", partial(_triton_rmsnorm, x, gain), _ROW_CONFIGS),
        },
    )


@triton.jit
def _transpose(
    x: tl.tensor, out: tl.tensor, side: tl.constexpr, rows: tl.constexpr, cols: tl.constexpr
) -> None:
    row = tl.program_id(0) * rows + tl.arange(0, rows)[:, None]
    col = tl.program_id(1) * cols + tl.arange(0, cols)[None, :]
    tl.store(out + col * side + row, tl.load(x + row * side + col))


def _triton_transpose(x: Tensor, *, rows: int, cols: int, warps: int) -> Tensor:
    side = len(x)
    out = new_output(x.shape, x.dtype)
    _transpose[(side // rows, side // cols)](x, out, side, rows, cols, num_warps=warps)
    return out


def transpose(side: int) -> Case:
    """Out-of-place transpose of a square f32 matrix."""
    x = normal(side, side)
    out = torch.empty_like(x)
    candidates = configs(
        "rows cols warps", (32, 32, 4), (64, 64, 4), (64, 64, 8), (32, 128, 8), (128, 128, 16)
    )
    return Case(
        arguments=[x, out],
        outputs=[out],
        expected=[x.T],
        tolerance=0.0,
        error=mismatch_share,
        least_bytes=2 * x.nbytes,
        peers={
            "torch": lambda: x.T.contiguous(),
            **tuned("triton", partial(_triton_transpose, x), candidates),
        },
    )


@triton.jit
def _masked_sums(x: tl.tensor, mask: tl.tensor, sums: tl.tensor, block: tl.constexpr) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    kept = tl.where(tl.load(mask + at) != 0, tl.load(x + at), 0.0)
    tl.store(sums + tl.program_id(0), tl.sum(kept))


@triton.jit
def _total(sums: tl.tensor, out: tl.tensor, n: tl.constexpr) -> None:
    tl.store(out, tl.sum(tl.load(sums + tl.arange(0, n))))


def _triton_masked_sum(x: Tensor, mask: Tensor, *, block: int, warps: int) -> Tensor:
    blocks = x.numel() // block
    sums, out = new_output((blocks,), x.dtype), new_output((), x.dtype)
    _masked_sums[(blocks,)](x, mask, sums, block, num_warps=warps)
    _total[(1,)](sums, out, blocks, num_warps=16)
    return out


def masked_sum(n: int) -> Case:
    """One f32 sum of all the elements whose u8 mask (0 or 1, half of each) is set."""
    mask = torch.randint(2, (n,), dtype=torch.uint8, device=DEVICE)
    x = normal(n) + 0.1  # The offset keeps the sum well away from zero.
    out = new_output((), x.dtype)
    candidates = configs("block warps", (4096, 4), (4096, 8), (8192, 8), (16384, 16))
    return Case(
        arguments=[x, mask, out],
        outputs=[out],
        expected=[(x.double() * mask).sum()],
        tolerance=1e-5,
        least_bytes=5 * n + 4,
        operations=n,
        peers={
            "torch": lambda: torch.where(mask.view(torch.bool), x, 0.0).sum(),
            **tuned("triton", partial(_triton_masked_sum, x, mask), candidates),
        },
    )


@triton.jit
def _cumsum(x: tl.tensor, out: tl.tensor, cols: tl.constexpr) -> None:
    at = tl.program_id(0) * cols + tl.arange(0, cols)
    tl.store(out + at, tl.cumsum(tl.load(x + at), 0))


def _triton_cumsum(x: Tensor, *, warps: int) -> Tensor:
    out = new_output(x.shape, x.dtype)
    _cumsum[(len(x),)](x, out, x.shape[1], num_warps=warps)
    return out


def cumsum(rows: int, cols: int) -> Case:
    """Inclusive prefix sums of each f32 row."""
    x = normal(rows, cols)
    out = torch.empty_like(x)
    return Case(
        arguments=[x, out],
        outputs=[out],
        expected=[x.double().cumsum(1)],
        tolerance=1e-5,
        least_bytes=2 * x.nbytes,
        operations=x.numel(),
        peers={
            "torch": lambda: x.cumsum(1),
            **tuned("triton", partial(_triton_cumsum, x), _ROW_CONFIGS),
        },
    )

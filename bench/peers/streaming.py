"""Memory-bound workloads: elementwise, row-wise, transposing and reducing."""

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn import functional

from bench.harness.config import configs
from bench.harness.tuning import Tuned
from bench.harness.workload import (
    DEVICE,
    Cost,
    Inputs,
    Workload,
    mismatch_share,
    new_output,
    normal,
)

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


def vector_add(n: int) -> Workload:
    """x + y in f32."""
    candidates = configs("block warps", (512, 4), (1024, 4), (1024, 8), (4096, 8))
    return Workload(
        name=f"vector_add_2^{n.bit_length() - 1}",
        make_inputs=lambda: (normal(n), normal(n)),
        reference=lambda x, y: x.double() + y,
        tolerance=1e-7,
        cost=Cost(8 * n, 4 * n, n),
        contenders={"torch": torch.add, "triton": Tuned(_triton_add, candidates)},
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


def softmax(rows: int, cols: int) -> Workload:
    """Softmax of each bf16 row."""
    n = rows * cols
    return Workload(
        name=f"softmax_{rows}x{cols}",
        make_inputs=lambda: (normal(rows, cols, dtype=torch.bfloat16),),
        reference=lambda x: x.double().softmax(1),
        tolerance=BF16_TOLERANCE,
        cost=Cost(2 * n, 2 * n, 5 * n),
        contenders={
            "torch": lambda x: x.softmax(1),
            "triton": Tuned(_triton_softmax, _ROW_CONFIGS),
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


def rmsnorm(rows: int, cols: int) -> Workload:
    """Root-mean-square normalisation of each bf16 row, with a gain for each column."""
    n = rows * cols
    bf16 = torch.bfloat16
    return Workload(
        name=f"rmsnorm_{rows}x{cols}",
        make_inputs=lambda: (normal(rows, cols, dtype=bf16), normal(cols, dtype=bf16)),
        reference=lambda x, gain: x * (x.double().square().mean(1, True) + EPSILON).rsqrt() * gain,
        tolerance=BF16_TOLERANCE,
        cost=Cost(2 * (n + cols), 2 * n, 4 * n),
        contenders={
            "torch": lambda x, gain: functional.rms_norm(x, (cols,), gain, EPSILON),
            "triton": Tuned(_triton_rmsnorm, _ROW_CONFIGS),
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


def transpose(side: int) -> Workload:
    """Out-of-place transpose of a square f32 matrix."""
    candidates = configs(
        "rows cols warps", (32, 32, 4), (64, 64, 4), (64, 64, 8), (32, 128, 8), (128, 128, 16)
    )
    return Workload(
        name=f"transpose_{side}",
        make_inputs=lambda: (normal(side, side),),
        reference=lambda x: x.T,
        tolerance=0.0,
        error=mismatch_share,
        cost=Cost(4 * side**2, 4 * side**2),
        contenders={
            "torch": lambda x: x.T.contiguous(),
            "triton": Tuned(_triton_transpose, candidates),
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


def masked_sum(side: int) -> Workload:
    """One f32 sum of all the elements whose u8 mask (0 or 1, half of each) is set."""

    def make_inputs() -> Inputs:
        mask = torch.randint(2, (side, side), dtype=torch.uint8, device=DEVICE)
        return normal(side, side) + 0.1, mask  # The offset keeps the sum well away from zero.

    candidates = configs("block warps", (4096, 4), (4096, 8), (8192, 8), (16384, 16))
    return Workload(
        name=f"masked_sum_{side}",
        make_inputs=make_inputs,
        reference=lambda x, mask: (x.double() * mask).sum(),
        tolerance=1e-5,
        cost=Cost(5 * side**2, 4, side**2),
        contenders={
            "torch": lambda x, mask: torch.where(mask.view(torch.bool), x, 0.0).sum(),
            "triton": Tuned(_triton_masked_sum, candidates),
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


def cumsum(rows: int, cols: int) -> Workload:
    """Inclusive prefix sums of each f32 row."""
    n = rows * cols
    return Workload(
        name=f"cumsum_{rows}x{cols}",
        make_inputs=lambda: (normal(rows, cols),),
        reference=lambda x: x.double().cumsum(1),
        tolerance=1e-5,
        cost=Cost(4 * n, 4 * n, n),
        contenders={"torch": lambda x: x.cumsum(1), "triton": Tuned(_triton_cumsum, _ROW_CONFIGS)},
    )


def workloads() -> list[Workload]:
    """Return this family at its benchmark sizes."""
    return [
        vector_add(1 << 28),
        softmax(16384, 4096),
        softmax(16384, 5000),
        rmsnorm(16384, 4096),
        transpose(8192),
        masked_sum(8192),
        cumsum(16384, 4096),
    ]

"""Selection and sorting within the rows of an f32 matrix."""

from collections.abc import Sequence
from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor

from bench.harness.case import Case, mismatch_share, new_output, normal, tuned
from bench.harness.config import configs

Selection = tuple[Tensor, Tensor]


@triton.jit
def _flip_negatives(bits: tl.tensor) -> tl.tensor:
    """Map f32 bits to integers that are ordered as the floats are, or back."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


@triton.jit
def _largest(values: tl.tensor, places: tl.tensor, k: tl.constexpr) -> tl.tuple:
    """Run `tl.topk` on 64-bit keys that hold a value and its place."""
    keys = (_flip_negatives(values.to(tl.int32, bitcast=True)).to(tl.int64) << 32) | places
    best = tl.topk(keys, k)
    return _flip_negatives((best >> 32).to(tl.int32)).to(tl.float32, bitcast=True), best.to(
        tl.int32
    )


@triton.jit
def _top_k(
    x: tl.tensor,
    values: tl.tensor,
    indices: tl.tensor,
    cols: tl.constexpr,
    k: tl.constexpr,
    group: tl.constexpr,
) -> None:
    """The k largest values lie in the k groups with the largest maxima: rank those alone."""
    x += tl.program_id(0) * cols
    groups, member = tl.arange(0, cols // group), tl.arange(0, group)[None, :]
    maxima = tl.max(tl.load(x + groups[:, None] * group + member), 1)
    _, chosen = _largest(maxima, groups, k)
    col = chosen[:, None] * group + member
    top, where = _largest(tl.load(x + col).reshape(k * group), col.reshape(k * group), k)
    tl.store(values + tl.program_id(0) * k + tl.arange(0, k), top)
    tl.store(indices + tl.program_id(0) * k + tl.arange(0, k), where)


@triton.jit
def _top_k_plain(
    x: tl.tensor,
    values: tl.tensor,
    indices: tl.tensor,
    cols: tl.constexpr,
    k: tl.constexpr,
    bitonic: tl.constexpr,
) -> None:
    """The usual ways: `tl.topk` on the whole row, or taking the maximum out k times."""
    col, rank = tl.arange(0, cols), tl.arange(0, k)
    row = tl.load(x + tl.program_id(0) * cols + col)
    if bitonic:
        top, where = _largest(row, col, k)
    else:
        top = tl.zeros((k,), tl.float32)
        where = tl.zeros((k,), tl.int32)
        for step in range(k):
            peak = tl.max(row)
            first = tl.min(tl.where(row == peak, col, cols))
            row = tl.where(col == first, -float("inf"), row)
            top = tl.where(rank == step, peak, top)
            where = tl.where(rank == step, first, where)
    tl.store(values + tl.program_id(0) * k + rank, top)
    tl.store(indices + tl.program_id(0) * k + rank, where)


def _triton_top_k(
    kernel: triton.JITFunction, x: Tensor, k: int, *, warps: int, **options: int
) -> Selection:
    rows, cols = x.shape
    values, indices = new_output((rows, k), x.dtype), new_output((rows, k), torch.int32)
    kernel[(rows,)](x, values, indices, cols, k, **options, num_warps=warps)
    return values, indices


def _selection_error(got: Sequence[Tensor], expected: Sequence[Tensor]) -> float:
    """Want the exact values, and distinct columns that hold them: ties may go either way."""
    (values, indices), (top, x) = got, expected
    if indices.min() < 0 or indices.max() >= x.shape[1]:
        return 1.0
    if (indices.sort(1).values.diff(dim=1) == 0).any():
        return 1.0
    return mismatch_share([values, x.gather(1, indices.long())], [top, top])


def top_k(rows: int, cols: int, k: int) -> Case:
    """The k largest of each row's finite values, in descending order, and their columns."""
    plain = configs("bitonic warps", (True, 1), (True, 2), (False, 1), (False, 2))
    grouped = configs("group warps", (4, 1), (8, 1), (16, 1), (4, 2), (8, 2))
    x = normal(rows, cols)
    outputs = [new_output((rows, k), x.dtype), new_output((rows, k), torch.int32)]
    return Case(
        arguments=[x, *outputs],
        outputs=outputs,
        expected=[x.double().sort(1, descending=True).values[:, :k], x],
        tolerance=0.0,
        error=_selection_error,
        least_bytes=x.nbytes + 8 * rows * k,
        peers={
            "torch": lambda: x.topk(k),
            **tuned("triton-plain", partial(_triton_top_k, _top_k_plain, x, k), plain),
            **tuned("triton", partial(_triton_top_k, _top_k, x, k), grouped),
        },
    )


@triton.jit
def _sort(x: tl.tensor, out: tl.tensor, cols: tl.constexpr) -> None:
    at = tl.program_id(0) * cols + tl.arange(0, cols)
    tl.store(out + at, tl.sort(tl.load(x + at)))


def _triton_sort(x: Tensor, *, warps: int) -> Tensor:
    out = new_output(x.shape, x.dtype)
    _sort[(len(x),)](x, out, x.shape[1], num_warps=warps)
    return out


def sort(rows: int, cols: int) -> Case:
    """Each row's values in ascending order."""
    x = normal(rows, cols)
    out = torch.empty_like(x)
    return Case(
        arguments=[x, out],
        outputs=[out],
        expected=[x.double().sort(1).values],
        tolerance=0.0,
        error=mismatch_share,
        least_bytes=2 * x.nbytes,
        peers={
            "torch": lambda: x.sort(1).values,
            **tuned("triton", partial(_triton_sort, x), configs("warps", (1,), (2,), (4,), (8,))),
        },
    )

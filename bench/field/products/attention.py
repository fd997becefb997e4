"""A plain reference for attention, and a Triton kernel for prefill."""

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.tools.tensor_descriptor import TensorDescriptor


def plain_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Return causal attention in float for one sequence; arrays are [length, heads, size]."""
    out, group = torch.empty(q.shape, device=q.device), q.shape[1] // k.shape[1]
    position = torch.arange(len(q), device=q.device, dtype=torch.int32)
    for first in range(0, len(q), 2048):
        rows = slice(first, first + 2048)
        hidden = position[rows, None] < position
        for head in range(q.shape[1]):
            scores = q[rows, head].float() @ k[:, head // group].float().T * q.shape[2] ** -0.5
            out[rows, head] = (
                scores.masked_fill_(hidden, -1e30).softmax(1) @ v[:, head // group].float()
            )
    return out


@triton.jit
def _keys(
    acc: tl.tensor,
    peak: tl.tensor,
    total: tl.tensor,
    queries: tl.tensor,
    row: tl.tensor,
    k: tl.tensor_descriptor,
    v: tl.tensor_descriptor,
    column: tl.tensor,
    low: tl.tensor,
    high: tl.tensor,
    TN: tl.constexpr,
    MASKED: tl.constexpr,
) -> tl.tuple:
    for first in tl.range(low, high, TN):
        scores = tl.dot(queries, k.load([first, column]).T)
        scale = 1.442695041 * 128**-0.5
        if MASKED:
            distance = row[:, None] - (first + tl.arange(0, TN))[None, :]
            scores = tl.where(distance >= 0, scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1) * scale)
        weights, decay = tl.exp2(scores * scale - new_peak[:, None]), tl.exp2(peak - new_peak)
        total = total * decay + tl.sum(weights, 1)
        acc = tl.dot(weights.to(queries.dtype), v.load([first, column]), acc * decay[:, None])
        peak = new_peak
    return acc, peak, total


@triton.jit
def _prefill(
    q: tl.tensor_descriptor,
    k: tl.tensor_descriptor,
    v: tl.tensor_descriptor,
    starts: tl.tensor,
    out: tl.tensor,
    heads: tl.tensor,
    group: tl.tensor,
    TM: tl.constexpr,
    TN: tl.constexpr,
) -> None:
    head = tl.program_id(0)
    start, end = tl.load(starts + tl.program_id(2)), tl.load(starts + tl.program_id(2) + 1)
    first = start + (tl.num_programs(1) - 1 - tl.program_id(1)) * TM
    if first < end:
        queries, row, column = (
            q.load([first, head * 128]),
            first + tl.arange(0, TM),
            head // group * 128,
        )
        acc, total = tl.zeros((TM, 128), tl.float32), tl.zeros((TM,), tl.float32)
        peak = total - 1e20
        acc, peak, total = _keys(
            acc, peak, total, queries, row, k, v, column, start, first, TN, False
        )
        last = tl.minimum(first + TM, end)
        acc, peak, total = _keys(
            acc, peak, total, queries, row, k, v, column, first, last, TN, True
        )
        at = out + (row[:, None] * heads + head) * 128 + tl.arange(0, 128)[None, :]
        tl.store(at, (acc / total[:, None]).to(queries.dtype), row[:, None] < end)


PREFILL_SETTINGS = (128, 128, 8, 3), (128, 64, 8, 2), (64, 64, 4, 2)


def triton_prefill(
    q: Tensor, k: Tensor, v: Tensor, starts: Tensor, longest: int, setting: tuple[int, ...]
) -> Tensor:
    """Return causal attention over packed sequences."""
    tm, tn, warps, stages = setting
    out = torch.empty_like(q)
    views = [
        TensorDescriptor.from_tensor(t.flatten(1), [rows, 128])
        for t, rows in ((q, tm), (k, tn), (v, tn))
    ]
    _prefill[q.shape[1], triton.cdiv(longest, tm), len(starts) - 1](
        *views,
        starts,
        out,
        q.shape[1],
        q.shape[1] // k.shape[1],
        tm,
        tn,
        num_warps=warps,
        num_stages=stages,
    )
    return out

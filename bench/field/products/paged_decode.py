"""An 8B model's decoding: 64 sequences of 512 to 4096 tokens, 32 heads on 8, pages of 16."""

from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor

from bench.harness.case import Case


@triton.jit
def _attend(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    table: tl.tensor,
    lengths: tl.tensor,
    parts: tl.tensor,
    logs: tl.tensor,
    width: tl.tensor,
    KV: tl.constexpr,
    G: tl.constexpr,
    TN: tl.constexpr,
    PIECE: tl.constexpr,
) -> None:
    head, piece, sequence = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    end = tl.minimum(piece * PIECE + PIECE, tl.load(lengths + sequence))
    if piece * PIECE < end:
        member, d, unit = tl.arange(0, 16), tl.arange(0, 128)[None, :], sequence * KV + head
        queries = tl.load(q + (unit * G + member[:, None]) * 128 + d, member[:, None] < G, 0.0)
        acc, total = tl.zeros((16, 128), tl.float32), tl.zeros((16,), tl.float32)
        peak = total - 1e20
        for first in range(piece * PIECE, end, TN):
            token = first + tl.arange(0, TN)
            slot = tl.load(table + sequence * width + token // 16, token < end, 0) * 16 + token % 16
            at = (slot[:, None] * KV + head) * 128 + d
            scores = tl.dot(queries, tl.load(k + at, token[:, None] < end, 0.0).T) * (
                1.442695041 * 128**-0.5
            )
            scores = tl.where(token[None, :] < end, scores, -float("inf"))
            new_peak = tl.maximum(peak, tl.max(scores, 1))
            weights, decay = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
            total = total * decay + tl.sum(weights, 1)
            acc = tl.dot(
                weights.to(queries.dtype),
                tl.load(v + at, token[:, None] < end, 0.0),
                acc * decay[:, None],
            )
            peak = new_peak
        row = (unit * G + member) * tl.num_programs(1) + piece
        tl.store(parts + row[:, None] * 128 + d, acc / total[:, None], member[:, None] < G)
        tl.store(logs + row, peak + tl.log2(total), member < G)


@triton.jit
def _merge(
    parts: tl.tensor,
    logs: tl.tensor,
    lengths: tl.tensor,
    out: tl.tensor,
    heads: tl.tensor,
    pieces: tl.tensor,
    PIECE: tl.constexpr,
) -> None:
    row, piece, d = tl.program_id(0), tl.arange(0, 16), tl.arange(0, 128)
    used = piece * PIECE < tl.load(lengths + row // heads)
    log = tl.load(logs + row * pieces + piece, used, -float("inf"))
    weight = tl.exp2(log - tl.max(log))
    part = tl.load(parts + (row * pieces + piece[:, None]) * 128 + d[None, :], used[:, None], 0.0)
    tl.store(out + row * 128 + d, tl.sum(part * weight[:, None], 0) / tl.sum(weight))


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    big = device == "cuda"
    lengths = torch.randint(512, 4097, (64,)).tolist() if big else [600, 37]
    batch, kv_heads, group, width = len(lengths), 8 if big else 2, 4, 256 if big else 40
    counts = [-(-length // 16) for length in lengths]
    pages = sum(counts)
    table = torch.zeros(batch, width, dtype=torch.int32)
    for row, own in zip(table, torch.randperm(pages).split(counts), strict=True):
        row[: len(own)] = own
    table, sizes = table.to(device), torch.tensor(lengths, dtype=torch.int32, device=device)
    q = torch.randn(batch, kv_heads, group, 128, device=device).bfloat16()
    k, v = (
        torch.randn(pages, 16, kv_heads, 128, device=device, dtype=torch.bfloat16) for _ in range(2)
    )
    expected = torch.empty(q.shape, device=device)
    for i, length in enumerate(lengths):
        keys, values = (
            t[table[i].long()].flatten(0, 1)[:length].float().transpose(0, 1) for t in (k, v)
        )
        expected[i] = (q[i].float() @ keys.mT * 128**-0.5).softmax(2) @ values
    out, parts, logs = (
        torch.empty_like(q),
        q.new_empty(q.numel() * 16).float(),
        q.new_empty(q.numel() // 8).float(),
    )

    def with_triton(tn: int, piece: int, warps: int, stages: int) -> Tensor:
        pieces = triton.cdiv(width * 16, piece)
        _attend[kv_heads, pieces, batch](
            q,
            k,
            v,
            table,
            sizes,
            parts,
            logs,
            width,
            kv_heads,
            group,
            tn,
            piece,
            num_warps=warps,
            num_stages=stages,
        )
        _merge[(batch * kv_heads * group,)](
            parts, logs, sizes, out, kv_heads * group, pieces, piece, num_warps=1
        )
        return out

    settings = (64, 512, 4, 3), (32, 512, 2, 3), (64, 256, 4, 2), (128, 1024, 4, 3), (64, 512, 4, 5)
    return Case(
        arguments=[q, k, v, table, sizes, parts, logs, out, batch, kv_heads, group, pages, width],
        outputs=[out],
        expected=[expected],
        tolerance=8e-3,
        least_bytes=sum(lengths) * kv_heads * 512,
        peers={f"triton/{i}": partial(with_triton, *setting) for i, setting in enumerate(settings)},
    )

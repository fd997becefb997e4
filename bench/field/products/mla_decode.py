"""Decoding with latent attention: 64 sequences of about 4000 tokens, 128 heads, pages of 64."""

from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.tools.tensor_descriptor import TensorDescriptor

from bench.harness.case import Case

SCALE = 192**-0.5


@triton.jit
def _attend(
    q: tl.tensor,
    latents: tl.tensor_descriptor,
    ropes: tl.tensor_descriptor,
    table: tl.tensor,
    lengths: tl.tensor,
    out: tl.tensor,
    heads: tl.tensor,
    width: tl.tensor,
    scale: tl.tensor,
    TM: tl.constexpr,
    TN: tl.constexpr,
) -> None:
    sequence = tl.program_id(1)
    row, length = (
        (sequence * heads + tl.program_id(0) * TM + tl.arange(0, TM))[:, None],
        tl.load(lengths + sequence),
    )
    q_latent = tl.load(q + row * 576 + tl.arange(0, 512)[None, :])
    q_rope = tl.load(q + row * 576 + 512 + tl.arange(0, 64)[None, :])
    acc, total = tl.zeros((TM, 512), tl.float32), tl.zeros((TM,), tl.float32)
    peak = total - 1e20
    pages = tl.load(table + sequence * width + tl.arange(0, 64), tl.arange(0, 64) < width, 0)
    for first in range(0, length, TN):
        slot = tl.sum(tl.where(tl.arange(0, 64) == first // 64, pages, 0)) * 64 + first % 64
        latent = latents.load([slot, 0])
        scores = tl.dot(q_latent, latent.T, tl.dot(q_rope, ropes.load([slot, 512]).T)) * scale
        scores = tl.where(first + tl.arange(0, TN)[None, :] < length, scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
        total = total * decay + tl.sum(weights, 1)
        acc = tl.dot(weights.to(latent.dtype), latent, acc * decay[:, None])
        peak = new_peak
    tl.store(out + row * 512 + tl.arange(0, 512)[None, :], acc / total[:, None])


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    big = device == "cuda"
    lengths = torch.randint(3900, 4097, (64,)).tolist() if big else [150, 37]
    batch, heads, width = len(lengths), 128 if big else 64, 64 if big else 3
    table = torch.randperm(batch * width, device=device).view(batch, width).int()
    sizes = torch.tensor(lengths, dtype=torch.int32, device=device)
    q = torch.randn(batch, heads, 576, device=device).bfloat16()
    kv = torch.randn(batch * width, 64, 576, device=device, dtype=torch.bfloat16)
    out, expected = q.new_empty(batch, heads, 512), torch.empty(batch, heads, 512, device=device)
    for i, length in enumerate(lengths):
        keys = kv[table[i].long()].flatten(0, 1)[:length].float()
        expected[i] = (q[i].float() @ keys.T * SCALE).softmax(1) @ keys[:, :512]

    def with_triton(tm: int, tn: int, warps: int, stages: int) -> Tensor:
        views = [
            TensorDescriptor.from_tensor(kv.flatten(0, 1), [tn, columns]) for columns in (512, 64)
        ]
        _attend[heads // tm, batch](
            q,
            *views,
            table,
            sizes,
            out,
            heads,
            width,
            SCALE * 1.442695041,
            tm,
            tn,
            num_warps=warps,
            num_stages=stages,
        )
        return out

    dense = kv[table.long()].flatten(1, 2)
    seen = (torch.arange(width * 64, device=device) < sizes[:, None])[:, None]
    softmax = torch.compile(
        lambda s: torch.where(seen, s * SCALE, -1e30).softmax(2).bfloat16(), dynamic=False
    )

    def unpaged() -> Tensor:
        return softmax(torch.bmm(q, dense.mT, out_dtype=torch.float32)) @ dense[:, :, :512]

    settings = (64, 64, 8, 2), (64, 32, 8, 3), (64, 32, 8, 4)
    return Case(
        arguments=[q, kv, table, sizes, out, batch, heads, batch * width, width, SCALE],
        outputs=[out],
        expected=[expected],
        tolerance=8e-3,
        least_bytes=sum(lengths) * 576 * 2 + q.nbytes + out.nbytes,
        operations=2 * sum(lengths) * heads * (576 + 512),
        unit="bf16",
        peers={
            "cublas-unpaged": unpaged,
            **{f"triton/{i}": partial(with_triton, *s) for i, s in enumerate(settings)},
        },
    )

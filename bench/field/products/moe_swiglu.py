"""The gate and up products of 32 experts of width 1408: 8192 tokens of 2048, each sent to 3."""

from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.tools.tensor_descriptor import TensorDescriptor

from bench.harness.case import Case


@triton.jit
def _experts(
    x: tl.tensor,
    w: tl.tensor_descriptor,
    token: tl.tensor,
    tiles: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    TN: tl.constexpr,
) -> None:
    column, tile = tl.program_id(0) * TN, tiles + 3 * tl.program_id(1)
    expert, row, end = (
        tl.load(tile),
        tl.load(tile + 1) + tl.arange(0, 128)[:, None],
        tl.load(tile + 2),
    )
    at = x + tl.load(token + row, row < end, 0) * k + tl.arange(0, 64)[None, :]
    acc = tl.zeros((128, 2 * TN), tl.float32)
    for p in range(0, k, 64):
        acc = tl.dot(tl.load(at + p), w.load([2 * expert, column, p]).reshape(2 * TN, 64).T, acc)
    gate, up = acc.reshape(128, 2, TN).permute(0, 2, 1).split()
    columns = column + tl.arange(0, TN)[None, :]
    tl.store(out + row * n + columns, gate * tl.sigmoid(gate) * up, (row < end) & (columns < n))


def swiglu(both: Tensor) -> Tensor:
    """Return silu of the left half times the right half."""
    gate, up = both.chunk(2, dim=1)
    return torch.nn.functional.silu(gate) * up


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    tokens, experts, top, n, k = (
        (8192, 32, 3, 1408, 2048) if device == "cuda" else (210, 3, 2, 136, 192)
    )
    x = torch.randn(tokens, k, device=device).bfloat16()
    w = torch.randn(experts, 2 * n, k, device=device, dtype=torch.bfloat16).mul_(k**-0.5)
    chosen = (torch.randn(tokens, experts) + 0.2 * torch.randn(experts)).topk(top).indices.flatten()
    token, ends = (
        (chosen.argsort(stable=True) // top).int().to(device),
        chosen.bincount(minlength=experts).cumsum(0).tolist(),
    )
    spans = list(zip([0, *ends[:-1]], ends, strict=True))
    tiles = [
        (e, first, end) for e, (start, end) in enumerate(spans) for first in range(start, end, 128)
    ]
    tiles, offsets = (
        torch.tensor(values, dtype=torch.int32, device=device) for values in (tiles, ends)
    )
    expected = torch.cat(
        [
            swiglu(x[token[start:end]].float() @ w[e].float().T)
            for e, (start, end) in enumerate(spans)
        ]
    )
    out = torch.empty_like(expected, dtype=torch.bfloat16)
    gather, activate = (
        torch.compile(lambda: x[token], dynamic=False),
        torch.compile(swiglu, dynamic=False),
    )

    def with_triton(tn: int, warps: int, stages: int) -> Tensor:
        view = TensorDescriptor.from_tensor(w.view(2 * experts, n, k), [2, tn, 64])
        _experts[triton.cdiv(n, tn), len(tiles)](
            x, view, token, tiles, out, n, k, tn, num_warps=warps, num_stages=stages
        )
        return out

    peers = {
        f"triton/{i}": partial(with_triton, *s)
        for i, s in enumerate([(128, 8, 4), (128, 8, 3), (64, 4, 3), (64, 8, 3)])
    }
    return Case(
        arguments=[x, w, token, tiles, out, len(tiles), tokens, experts, n, k],
        outputs=[out],
        expected=[expected],
        tolerance=8e-3,
        least_bytes=x.nbytes + w.nbytes + out.nbytes,
        operations=4 * out.numel() * k,
        unit="bf16",
        peers={"grouped_mm": lambda: activate(torch._grouped_mm(gather(), w.mT, offsets)), **peers},
    )

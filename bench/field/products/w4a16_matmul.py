"""A 70B model's up product for 16 tokens, with weights of 4 bits in groups of 128."""

from functools import cache, partial
from pathlib import Path

import torch
import triton
import triton.language as tl
from torch import Tensor

from bench.harness.case import Case
from bench.peers.cuda import launch

PEER = Path(__file__).with_suffix(".peer.cu")


@triton.jit
def _matmul(
    x: tl.tensor,
    w: tl.tensor,
    scales: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    TN: tl.constexpr,
) -> None:
    column, row = tl.program_id(0) * TN + tl.arange(0, TN)[:, None], tl.arange(0, 16)[None, :]
    acc = tl.zeros((TN, 16), tl.float32)
    for group in range(k // 128):
        words = tl.load(w + column * (k // 8) + group * 16 + tl.arange(0, 16)[None, :])
        bits = (words[:, :, None] >> 4 * tl.arange(0, 8)[None, None, :]) & 15
        inputs = tl.load(x + row * k + group * 128 + tl.arange(0, 128)[:, None])
        weights = (bits | 0x4300).to(tl.int16).to(tl.bfloat16, bitcast=True) - 136
        acc += tl.dot(weights.to(inputs.dtype).reshape(TN, 128), inputs) * tl.load(
            scales + group * n + column
        ).to(tl.float32)
    tl.store(out + row * n + column, acc)


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    m, n, k = (16, 28672, 8192) if device == "cuda" else (13, 72, 640)
    x = torch.randn(m, k, device=device).bfloat16()
    packed = torch.randint(0, 256, (n, k // 2), device=device, dtype=torch.uint8)
    w, scales = (
        packed.view(torch.int32),
        (0.01 + 0.01 * torch.rand(k // 128, n, device=device)).bfloat16(),
    )
    out, expected = x.new_empty(m, n), torch.empty(m, n, device=device)
    for first in range(0, n, 4096):
        own = slice(first, first + 4096)
        levels = (
            torch.stack([packed[own] & 15, packed[own] >> 4], 2).view(-1, k // 128, 128).float() - 8
        )
        expected[:, own] = x.float() @ (levels * scales[:, own].T[:, :, None]).flatten(1).T

    @cache
    def repacked() -> tuple[Tensor, int, Tensor]:
        weights = torch._convert_weight_to_int4pack(packed << 4 | packed >> 4, 8)
        return weights, 128, torch.stack([scales, torch.zeros_like(scales)], 2)

    def with_cuda(tiles: int, warps: int, blocks: int) -> Tensor:
        macros = f"-DTILES={tiles}", f"-DWARPS={warps}", f"-DBLOCKS={blocks}"
        grid, arguments = (n // (16 * tiles),), (x, w, scales, out, n, k)
        launch(PEER, "matmul", grid, (32 * warps,), *arguments, macros=macros, backend="nvcc")
        return out

    def with_triton(tn: int, warps: int, stages: int) -> Tensor:
        _matmul[(n // tn,)](x, w, scales, out, n, k, tn, num_warps=warps, num_stages=stages)
        return out

    return Case(
        arguments=[x, w, scales, out, m, n, k],
        outputs=[out],
        expected=[expected],
        tolerance=6e-3,
        least_bytes=w.nbytes + scales.nbytes,
        operations=2 * m * n * k,
        unit="bf16",
        peers={
            "int4pack": lambda: torch._weight_int4pack_mm(x, *repacked()),
            **{
                f"triton/{i}": partial(with_triton, *s)
                for i, s in enumerate([(64, 4, 4), (32, 2, 4), (64, 4, 8)])
            },
            **{
                f"cuda/{i}": partial(with_cuda, *s)
                for i, s in enumerate([(4, 4, 4), (7, 4, 2), (2, 2, 7)])
            },
        },
    )

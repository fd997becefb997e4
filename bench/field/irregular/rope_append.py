"""Rotary positions and the append to a paged cache, for 16384 tokens of an 8B model."""

from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor

from bench.harness.case import Case


@triton.jit
def _rotate(
    source: tl.tensor, target: tl.tensor, cosine: tl.tensor, sine: tl.tensor, HEADS: tl.constexpr
) -> None:
    at = tl.arange(0, HEADS)[:, None] * 128 + tl.arange(0, 64)[None, :]
    low, high = tl.load(source + at).to(tl.float32), tl.load(source + at + 64).to(tl.float32)
    tl.store(target + at, low * cosine - high * sine)
    tl.store(target + at + 64, high * cosine + low * sine)


@triton.jit
def _rope(
    qkv: tl.tensor,
    angles: tl.tensor,
    positions: tl.tensor,
    slots: tl.tensor,
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    HEADS: tl.constexpr,
    KV: tl.constexpr,
) -> None:
    token = tl.program_id(0)
    angle, slot = (
        angles + tl.load(positions + token) * 128 + tl.arange(0, 64)[None, :],
        tl.load(slots + token),
    )
    source, cosine, sine = qkv + token * (HEADS + 2 * KV) * 128, tl.load(angle), tl.load(angle + 64)
    values = tl.load(source + (HEADS + KV) * 128 + tl.arange(0, KV * 128))
    _rotate(source, q + token * HEADS * 128, cosine, sine, HEADS)
    _rotate(source + HEADS * 128, k + slot * KV * 128, cosine, sine, KV)
    tl.store(v + slot * KV * 128 + tl.arange(0, KV * 128), values)


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    tokens, heads, kv_heads = (16384, 32, 8) if device == "cuda" else (32, 4, 2)
    qkv = torch.randn(tokens, heads + 2 * kv_heads, 128, device=device).bfloat16()
    turn = torch.arange(4096, device=device)[:, None] * 500000 ** -(
        torch.arange(64, device=device) / 64
    )
    angles, positions = (
        torch.cat([turn.cos(), turn.sin()], 1),
        (torch.arange(tokens, device=device) % 4096).int(),
    )
    slots = (
        (
            torch.randperm(tokens // 16, device=device)[:, None] * 16
            + torch.arange(16, device=device)
        )
        .flatten()
        .int()
    )
    (cosine, sine), (low, high) = (
        angles[positions, None].chunk(2, 2),
        qkv[:, : heads + kv_heads].chunk(2, 2),
    )
    rotated, order = (
        torch.cat([low * cosine - high * sine, high * cosine + low * sine], 2),
        slots.argsort(),
    )
    expected = [rotated[:, :heads], rotated[order, heads:], qkv[order, heads + kv_heads :]]
    outputs = [qkv.new_empty(t.shape) for t in expected]

    def with_triton(warps: int) -> list[Tensor]:
        _rope[(tokens,)](qkv, angles, positions, slots, *outputs, heads, kv_heads, num_warps=warps)
        return outputs

    return Case(
        arguments=[qkv, angles, positions, slots, *outputs, tokens, heads, kv_heads, tokens],
        outputs=outputs,
        expected=expected,
        tolerance=5e-3,
        least_bytes=2 * qkv.nbytes,
        peers={f"triton/{warps}": partial(with_triton, warps) for warps in (2, 4, 8)},
    )

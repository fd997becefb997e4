"""An 8B model's prefill attention over 16384 tokens in 12 packed sequences, 32 heads on 8."""

from functools import partial
from itertools import accumulate

import torch
from torch import Tensor

from bench.field.products.attention import PREFILL_SETTINGS, plain_attention, triton_prefill
from bench.harness.case import Case


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    big = device == "cuda"
    lengths = (
        [3901, 187, 1460, 2750, 523, 96, 1999, 834, 3111, 310, 701, 512] if big else [150, 1, 70]
    )
    heads, kv_heads, longest = 32 if big else 2, 8 if big else 1, max(lengths)
    q, k, v = (
        torch.randn(sum(lengths), count, 128, device=device).bfloat16()
        for count in (heads, kv_heads, kv_heads)
    )
    out, starts = (
        torch.empty_like(q),
        torch.tensor([0, *accumulate(lengths)], dtype=torch.int32, device=device),
    )
    expected = torch.cat(
        [plain_attention(*own) for own in zip(*(t.split(lengths) for t in (q, k, v)), strict=True)]
    )

    def flash() -> Tensor:
        return torch.ops.aten._flash_attention_forward(
            q, k, v, starts, starts, longest, longest, 0.0, True, False
        )[0]

    def cudnn() -> Tensor:
        return torch.ops.aten._cudnn_attention_forward(
            q, k, v, None, starts, starts, longest, longest, True, 0.0, True, False
        )[0]

    peers = {
        f"triton/{i}": partial(triton_prefill, q, k, v, starts, longest, setting)
        for i, setting in enumerate(PREFILL_SETTINGS)
    }
    return Case(
        arguments=[q, k, v, starts, out, len(lengths), longest, heads, kv_heads],
        outputs=[out],
        expected=[expected],
        tolerance=8e-3,
        least_bytes=2 * q.nbytes + 2 * k.nbytes,
        operations=2 * 128 * heads * sum(length * length for length in lengths),
        unit="bf16",
        peers={**peers, "flash": flash, "cudnn": cudnn},
    )

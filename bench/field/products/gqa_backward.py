"""The backward pass of an 8B model's attention: 4 sequences of 2048 tokens, 32 heads on 8."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from bench.harness.case import Case


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    batch, kv_heads, group, length = (4, 8, 4, 2048) if device == "cuda" else (1, 1, 2, 200)
    q, dout = (
        torch.randn(batch, kv_heads * group, length, 128, device=device).bfloat16()
        for _ in range(2)
    )
    k, v = (torch.randn(batch, kv_heads, length, 128, device=device).bfloat16() for _ in range(2))
    out, logs = torch.empty_like(q), torch.empty(q.shape[:3], device=device)
    expected = [torch.empty(t.shape, device=device) for t in (q, k, v)]
    hidden = torch.ones(length, length, dtype=torch.bool, device=device).triu(1)
    for i in range(batch):
        for head in range(kv_heads):
            own = slice(head * group, (head + 1) * group)
            inputs = [t.float().requires_grad_() for t in (q[i, own], k[i, head], v[i, head])]
            scores = (inputs[0] @ inputs[1].T * 128**-0.5).masked_fill(hidden, -1e30)
            result = scores.softmax(2) @ inputs[2]
            out[i, own], logs[i, own] = result.detach(), scores.detach().logsumexp(2)
            expected[0][i, own], expected[1][i, head], expected[2][i, head] = torch.autograd.grad(
                result, inputs, dout[i, own].float()
            )
    outputs = [torch.empty_like(t) for t in (q, k, v)]
    leaves = [t.detach().requires_grad_() for t in (q, k, v)]

    @cache
    def forward(backend: SDPBackend) -> Tensor:
        with sdpa_kernel(backend):
            return torch.nn.functional.scaled_dot_product_attention(
                *leaves, is_causal=True, enable_gqa=True
            )

    def backward(backend: SDPBackend) -> Callable[[], tuple[Tensor, ...]]:
        return lambda: torch.autograd.grad(forward(backend), leaves, dout, retain_graph=True)

    return Case(
        arguments=[
            q,
            k,
            v,
            out,
            dout,
            logs,
            torch.empty_like(logs),
            q.float(),
            *outputs,
            batch * kv_heads,
            group,
            length,
        ],
        outputs=outputs,
        expected=expected,
        tolerance=1e-2,
        least_bytes=4 * q.nbytes + 4 * k.nbytes,
        operations=5 * q.numel() * length,
        unit="bf16",
        peers={
            "cudnn": backward(SDPBackend.CUDNN_ATTENTION),
            "flash": backward(SDPBackend.FLASH_ATTENTION),
        },
    )

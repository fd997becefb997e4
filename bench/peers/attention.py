"""Attention forward in bf16; queries, keys and values are [batch, heads, sequence, dim]."""

import math
from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from triton.tools.tensor_descriptor import TensorDescriptor

from bench.harness.case import Case, new_output, normal, tuned
from bench.harness.config import configs

_CANDIDATES = configs(
    "tile_q tile_k warps stages registers specialize",
    (128, 128, 8, 3, None, False),
    (128, 64, 8, 3, None, False),
    (128, 64, 8, 2, 128, False),
    (128, 64, 8, 3, 128, False),
    (128, 64, 4, 2, None, False),
    (64, 64, 4, 3, None, False),
    (64, 128, 4, 2, None, False),
    (128, 128, 4, 2, None, True),
    (128, 128, 4, 3, None, True),
    (128, 64, 4, 3, None, True),
)


@triton.jit
def _absorb(
    state: tl.tuple, scores: tl.tensor, values: tl.tensor, log2_scale: tl.constexpr
) -> tl.tuple:
    """Fold one block of keys into the running maximum, weight sum and weighted values."""
    peak, mass, total = state
    new_peak = tl.maximum(peak, tl.max(scores, 1) * log2_scale)
    weights = tl.exp2(scores * log2_scale - new_peak[:, None])
    fade = tl.exp2(peak - new_peak)
    total = tl.dot(weights.to(values.dtype), values, total * fade[:, None])
    return new_peak, mass * fade + tl.sum(weights, 1), total


@triton.jit
def _attention(
    q: tl.tensor_descriptor,
    k: tl.tensor_descriptor,
    v: tl.tensor_descriptor,
    out: tl.tensor_descriptor,
    length: tl.constexpr,
    dim: tl.constexpr,
    log2_scale: tl.constexpr,
    causal: tl.constexpr,
    tile_q: tl.constexpr,
    tile_k: tl.constexpr,
    specialize: tl.constexpr,
) -> None:
    """Later queries go first, being the longest if causal; only the diagonal is masked."""
    if specialize:  # Warp specialization splits the tiles, which it cannot do to host descriptors.
        rows = tl.num_programs(1) * length
        q = tl.make_tensor_descriptor(q, [rows, dim], [dim, 1], [tile_q, dim])
        k = tl.make_tensor_descriptor(k, [rows, dim], [dim, 1], [tile_k, dim])
        v = tl.make_tensor_descriptor(v, [rows, dim], [dim, 1], [tile_k, dim])
        out = tl.make_tensor_descriptor(out, [rows, dim], [dim, 1], [tile_q, dim])
    first = length - (tl.program_id(0) + 1) * tile_q
    base = tl.program_id(1) * length
    queries = q.load([base + first, 0])
    state = (
        tl.full((tile_q,), -float("inf"), tl.float32),
        tl.zeros((tile_q,), tl.float32),
        tl.zeros((tile_q, dim), tl.float32),
    )
    unmasked = first // tile_k * tile_k if causal else length
    for at in tl.range(0, unmasked, tile_k, warp_specialize=specialize):
        scores = tl.dot(queries, k.load([base + at, 0]).T)
        state = _absorb(state, scores, v.load([base + at, 0]), log2_scale)
    if causal:
        for at in range(unmasked, first + tile_q, tile_k):
            scores = tl.dot(queries, k.load([base + at, 0]).T)
            visible = at + tl.arange(0, tile_k)[None, :] <= first + tl.arange(0, tile_q)[:, None]
            scores = tl.where(visible, scores, -float("inf"))
            state = _absorb(state, scores, v.load([base + at, 0]), log2_scale)
    _, mass, total = state
    out.store([base + first, 0], (total * (1.0 / mass)[:, None]).to(queries.dtype))


def _triton_attention(
    causal: bool,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    tile_q: int,
    tile_k: int,
    warps: int,
    stages: int,
    registers: int | None,
    specialize: bool,
) -> Tensor:
    batch, heads, length, dim = q.shape
    out = new_output(q.shape, q.dtype)
    triton.set_allocator(lambda size, *_: q.new_empty(size, dtype=torch.uint8))
    operands = [
        tensor if specialize else TensorDescriptor.from_tensor(tensor.view(-1, dim), [rows, dim])
        for tensor, rows in ((q, tile_q), (k, tile_k), (v, tile_k), (out, tile_q))
    ]
    log2_scale = math.log2(math.e) / math.sqrt(dim)
    _attention[(length // tile_q, batch * heads)](
        *(*operands, length, dim, log2_scale, causal, tile_q, tile_k, specialize),
        num_warps=warps,
        num_stages=stages,
        maxnreg=registers,
    )
    return out


def _sdpa(backend: SDPBackend, causal: bool, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    with sdpa_kernel(backend):
        return functional.scaled_dot_product_attention(q, k, v, is_causal=causal)


def _attend_exactly(causal: bool, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    length, dim = q.shape[2:]
    future = q.new_ones(length, length, dtype=torch.bool).triu(1)
    heads = []
    for queries, keys, values in zip(*(t.flatten(0, 1).double() for t in (q, k, v)), strict=True):
        scores = queries @ keys.T / math.sqrt(dim)
        if causal:
            scores.masked_fill_(future, -math.inf)
        heads.append(scores.softmax(1) @ values)
    return torch.stack(heads).view(q.shape)


def attention(shape: tuple[int, ...], causal: bool, dtype: torch.dtype = torch.bfloat16) -> Case:
    """softmax(Q K^T / sqrt(dim)) V. Only the visible pairs count as FLOPs."""
    batch, heads, length, dim = shape
    pairs = length * (length + 1) // 2 if causal else length**2
    inputs = [normal(*shape, dtype=torch.bfloat16).to(dtype) for _ in range(3)]
    out = new_output(shape, dtype)
    # Triton 3.6 fails to warp-specialize the causal kernel's two loops.
    candidates = [config for config in _CANDIDATES if not (causal and config["specialize"])]
    return Case(
        arguments=[*inputs, out],
        outputs=[out],
        expected=[_attend_exactly(causal, *inputs)],
        tolerance=6e-3,
        least_bytes=4 * out.nbytes,
        operations=4 * batch * heads * pairs * dim,
        unit="bf16",
        peers={
            "cudnn": partial(_sdpa, SDPBackend.CUDNN_ATTENTION, causal, *inputs),
            "flash": partial(_sdpa, SDPBackend.FLASH_ATTENTION, causal, *inputs),
            **tuned("triton", partial(_triton_attention, causal, *inputs), candidates),
        },
    )


def half_attention(shape: tuple[int, ...], causal: bool) -> Case:
    """The same in fp16, which the acceptance test's kernel takes."""
    return attention(shape, causal, torch.float16).against("cudnn")

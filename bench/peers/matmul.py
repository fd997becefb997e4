"""Matrix products with f32 accumulation and a bf16 result. B is [N, K] unless said."""

from dataclasses import replace
from functools import cache, partial

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn import functional
from triton.tools.tensor_descriptor import TensorDescriptor

from bench.harness.case import DEVICE, Case, Contender, new_output, normal, tuned
from bench.harness.config import configs
from bench.harness.device import multiprocessors

TOLERANCE = 4e-3

_LARGE = configs(
    "tile warps stages persistent halves group",
    ((128, 256, 64), 8, 3, True, False, 8),
    ((128, 256, 64), 8, 4, True, True, 8),
    ((128, 256, 64), 8, 4, True, True, 16),
    ((256, 128, 64), 8, 4, True, True, 8),
    ((128, 256, 64), 8, 4, False, False, 8),
    ((256, 128, 64), 8, 4, False, False, 8),
    ((128, 128, 64), 4, 5, True, False, 8),
    ((128, 128, 64), 4, 3, False, False, 16),
)
_SMALL = configs(
    "tile warps stages persistent",
    ((64, 128, 64), 4, 6, False),
    ((64, 128, 128), 4, 4, False),
    ((128, 64, 128), 4, 4, False),
    ((128, 64, 128), 8, 4, False),
    ((64, 64, 128), 4, 3, False),
    ((128, 128, 64), 8, 5, False),
)
_SKINNY = configs(
    "tile warps stages persistent",
    ((16, 64, 256), 4, 4, False),
    ((16, 64, 256), 4, 6, False),
    ((16, 64, 128), 4, 8, False),
    ((16, 32, 256), 4, 4, False),
    ((16, 32, 256), 2, 5, False),
    ((16, 16, 256), 2, 4, False),
)
_FP8 = [config | {"tile": (*config["tile"][:2], 128)} for config in _LARGE]


@triton.jit
def _gelu(x: tl.tensor) -> tl.tensor:
    inner = x * (0.7978845608 + 0.0356774081 * x * x)
    tanh = tl.inline_asm_elementwise(
        "tanh.approx.f32 $0, $1;", "=f,f", [inner], tl.float32, is_pure=True, pack=1
    )
    return 0.5 * x * (1.0 + tanh)


@triton.jit
def _finish(
    out: tl.tensor_descriptor,
    bias: tl.tensor,
    total: tl.tensor,
    row: tl.tensor,
    col: tl.tensor,
    n: tl.constexpr,
) -> None:
    if bias is not None:
        cols = col + tl.arange(0, total.shape[1])
        total = _gelu(total + tl.load(bias + cols, cols < n, 0.0).to(tl.float32)[None, :])
    out.store([row, col], total.to(tl.bfloat16))


@triton.jit
def _corner(
    tile: tl.tensor, down: tl.constexpr, across: tl.constexpr, group: tl.constexpr
) -> tl.tuple:
    """Order tiles column by column within bands of `group` rows, for reuse in L2."""
    band, within = tile // (group * across), tile % (group * across)
    height = group if down % group == 0 else tl.minimum(group, down - band * group)
    return band * group + within % height, within // height


@triton.jit
def matmul_kernel(
    a: tl.tensor_descriptor,
    b: tl.tensor_descriptor,
    bias: tl.tensor,
    out: tl.tensor_descriptor,
    m: tl.constexpr,
    n: tl.constexpr,
    k: tl.constexpr,
    tile_m: tl.constexpr,
    tile_n: tl.constexpr,
    tile_k: tl.constexpr,
    b_is_kn: tl.constexpr,
    persistent: tl.constexpr,
    halves: tl.constexpr,
    group: tl.constexpr,
) -> None:
    """TMA pads and clips ragged edges. Storing in halves frees room for one more stage."""
    down: tl.constexpr = (m + tile_m - 1) // tile_m
    across: tl.constexpr = (n + tile_n - 1) // tile_n
    first, stride = tl.program_id(0), tl.num_programs(0)
    # The epilogue counts tiles for itself, which lets the next tile's loads overlap it.
    finished = first
    # Constant bounds make the loop vanish, so that the epilogue can reuse the stages' memory.
    start, end, hop = (first, down * across, stride) if persistent else (0, 1, 1)
    for turn in tl.range(start, end, hop, flatten=persistent):
        tile = turn if persistent else first
        i, j = _corner(tile, down, across, group)
        total = tl.zeros((tile_m, tile_n), tl.float32)
        for step in range((k + tile_k - 1) // tile_k):
            left = a.load([i * tile_m, step * tile_k])
            if b_is_kn:
                right = b.load([step * tile_k, j * tile_n])
            else:
                right = b.load([j * tile_n, step * tile_k]).T
            total = tl.dot(left, right, total)
        out_i, out_j = _corner(finished, down, across, group)
        finished += stride
        row, col = out_i * tile_m, out_j * tile_n
        if halves:
            west, east = total.reshape(tile_m, 2, tile_n // 2).permute(0, 2, 1).split()
            _finish(out, bias, west, row, col, n)
            _finish(out, bias, east, row, col + tile_n // 2, n)
        else:
            _finish(out, bias, total, row, col, n)


def triton_matmul(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    *,
    tile: tuple[int, int, int],
    warps: int,
    stages: int,
    persistent: bool = True,
    halves: bool = False,
    group: int = 8,
    b_is_kn: bool = False,
) -> Tensor:
    """Return the product, or GELU(product + bias) if there is a bias."""
    (m, k), n = a.shape, b.shape[1 if b_is_kn else 0]
    tile_m, tile_n, tile_k = tile
    out = new_output((m, n), torch.bfloat16)
    tiles = triton.cdiv(m, tile_m) * triton.cdiv(n, tile_n)
    matmul_kernel[(min(tiles, multiprocessors()) if persistent else tiles,)](
        TensorDescriptor.from_tensor(a, [tile_m, tile_k]),
        TensorDescriptor.from_tensor(b, [tile_k, tile_n] if b_is_kn else [tile_n, tile_k]),
        bias,
        TensorDescriptor.from_tensor(out, [tile_m, tile_n // 2 if halves else tile_n]),
        *(m, n, k, *tile, b_is_kn, persistent, halves, group),
        num_warps=warps,
        num_stages=stages,
    )
    return out


def _blas(library: str, b_is_kn: bool, a: Tensor, b: Tensor) -> Tensor:
    previous = torch.backends.cuda.preferred_blas_library()
    torch.backends.cuda.preferred_blas_library(library)
    try:
        return torch.mm(a, b if b_is_kn else b.T)
    finally:
        torch.backends.cuda.preferred_blas_library(previous)


def _case(inputs: list[Tensor], expected: Tensor, peers: dict[str, Contender]) -> Case:
    a, out = inputs[0], new_output(expected.shape, torch.bfloat16)
    return Case(
        arguments=[*inputs, out],
        outputs=[out],
        expected=[expected],
        tolerance=TOLERANCE,
        least_bytes=sum(tensor.nbytes for tensor in (*inputs, out)),
        operations=2 * out.numel() * a.shape[1],
        unit="fp8" if a.itemsize == 1 else "bf16",
        peers=peers,
    )


def product(m: int, n: int, k: int, b_is_kn: bool = False) -> Case:
    """A [M, K] times B, both bf16."""
    a = normal(m, k, dtype=torch.bfloat16)
    b = normal(*((k, n) if b_is_kn else (n, k)), dtype=torch.bfloat16)
    candidates = _SKINNY if m <= 16 else _SMALL if m <= 1024 else _LARGE
    peers: dict[str, Contender] = {
        "cublas": partial(_blas, "cublas", b_is_kn, a, b),
        "cublaslt": partial(_blas, "cublaslt", b_is_kn, a, b),
        **tuned("triton", partial(triton_matmul, a, b, b_is_kn=b_is_kn), candidates),
    }
    return _case([a, b], a.double() @ (b if b_is_kn else b.T).double(), peers)


def kn_product(m: int, n: int, k: int) -> Case:
    """The same with B as [K, N]."""
    return product(m, n, k, b_is_kn=True)


def cublas_product(m: int, n: int, k: int) -> Case:
    """A row for another way of tile2cu's, beside cuBLAS at its best on the card."""
    return product(m, n, k).against("cublas")


def _linear_gelu(a: Tensor, b: Tensor, bias: Tensor) -> Tensor:
    return functional.gelu(functional.linear(a, b, bias), approximate="tanh")


def bias_gelu(m: int, n: int, k: int) -> Case:
    """A bf16 product, plus a bias for each column, through the tanh form of GELU."""
    draw = partial(normal, dtype=torch.bfloat16)
    a, b, bias = draw(m, k), draw(n, k, std=k**-0.5), draw(n)
    peers: dict[str, Contender] = {
        "torch": partial(_linear_gelu, a, b, bias),
        "cublaslt": lambda: torch._addmm_activation(bias, a, b.T, use_gelu=True),
        **tuned("triton", partial(triton_matmul, a, b, bias), _LARGE),
    }
    return _case([a, b, bias], _linear_gelu(a.double(), b.double(), bias.double()), peers)


def float_bias_gelu(m: int, n: int, k: int, bias_shift: int) -> Case:
    """The same for the acceptance test's kernel, whose f32 bias starts `bias_shift` elements in.

    cuBLASLt keeps its aligned bf16 bias. Triton's descriptors cannot take odd rows.
    """
    case = bias_gelu(m, n, k).against("cublaslt")
    case.arguments[2] = new_output((bias_shift + n,), torch.float32)[bias_shift:].copy_(
        case.arguments[2]
    )
    return case


@cache
def _unit_scale() -> Tensor:
    return torch.ones((), device=DEVICE)


def _scaled_mm(a: Tensor, b: Tensor, fast: bool = False) -> Tensor:
    scale = _unit_scale()
    return torch._scaled_mm(a, b.T, scale, scale, out_dtype=torch.bfloat16, use_fast_accum=fast)


def fp8_product(m: int, n: int, k: int) -> Case:
    """An e4m3 product.

    "cublaslt" moves partial sums into true f32 as it goes. The contenders named "fast" leave
    them in the tensor cores' narrower accumulator, as Triton does by default.
    """
    a, b = (normal(rows, k, dtype=torch.float8_e4m3fn) for rows in (m, n))
    peers: dict[str, Contender] = {
        "cublaslt": partial(_scaled_mm, a, b),
        "cublaslt-fast": partial(_scaled_mm, a, b, fast=True),
        **tuned("triton-fast", partial(triton_matmul, a, b), _FP8),
    }
    return replace(_case([a, b], a.double() @ b.double().T, peers), tolerance=1e-2)


def accurate_fp8_product(m: int, n: int, k: int) -> Case:
    """The same among the contenders that add partial sums in f32, with a tolerance to match."""
    return replace(fp8_product(m, n, k).against("cublaslt"), tolerance=TOLERANCE)

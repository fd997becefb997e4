"""Which tile program competes on each workload, and the configurations that it is tuned over.

Sizes and configurations reach a program as macros: `tile_m` is `TILE_M`.
"""

from dataclasses import dataclass
from pathlib import Path

from bench.harness.config import Config, configs

KERNELS = Path(__file__).resolve().parents[1] / "kernels"


@dataclass(frozen=True)
class Program:
    """A file in `bench/kernels` that defines `int run(inputs..., output, stream)`."""

    kernel: str
    sizes: Config
    output_shape: tuple[int, ...]
    output_type: str
    candidates: list[Config]

    @property
    def source(self) -> Path:
        return KERNELS / f"{self.kernel}.cu"

    def macros(self, config: Config) -> list[str]:
        """Return the compiler flags for one candidate."""
        return [
            f"-D{name.upper()}={str(value).lower() if isinstance(value, bool) else value}"
            for name, value in (self.sizes | config).items()
        ]


_MATMUL_KEYS = "tile_m tile_n tile_k warps stages persistent group_rows cluster"
_LARGE = configs(
    _MATMUL_KEYS,
    (128, 256, 64, 8, 4, True, 16, 1),
    (128, 256, 64, 8, 4, True, 16, 2),
)
# Narrower tiles fill the last wave of a matrix that 256 does not divide.
_RAGGED = configs(
    _MATMUL_KEYS,
    (128, 256, 64, 8, 4, True, 16, 2),
    (128, 208, 64, 8, 4, True, 16, 2),
    (128, 208, 64, 8, 4, True, 8, 2),
    (128, 176, 64, 8, 5, True, 16, 2),
    (256, 136, 64, 8, 3, True, 1, 2),
    (256, 128, 64, 8, 4, True, 1, 2),
    (192, 208, 64, 12, 3, True, 2, 2),
)
_SMALL = configs(
    _MATMUL_KEYS,
    (64, 128, 64, 4, 6, False, 8, 1),
    (64, 128, 128, 4, 4, False, 8, 1),
)
_SKINNY = configs(
    _MATMUL_KEYS,
    (16, 64, 256, 4, 4, False, 1, 1),
    (16, 32, 256, 4, 4, False, 1, 1),
)
_FP8 = [config | {"tile_k": 128} for config in _LARGE]
_ATTENTION_KEYS = "tile_q tile_k warps stages cluster lag turns"
_IMAGE_KEYS = "tile_h tile_w warps persistent"
_SMALL_STENCIL = configs(
    _IMAGE_KEYS, (32, 128, 4, False), (16, 128, 4, False), (64, 128, 8, False), (32, 128, 4, True)
)
_LARGE_STENCIL = configs(
    _IMAGE_KEYS, (16, 128, 4, False), (32, 128, 8, False), (32, 128, 4, False), (32, 128, 8, True)
)
_GAUSSIAN = configs(
    _IMAGE_KEYS, (32, 128, 4, False), (64, 64, 4, False), (64, 128, 8, False), (48, 128, 4, False)
)
_CONVOLUTION_KEYS = "tile_h tile_w tile_n warps stages cluster"
_NARROW = configs("tile_h tile_w warps stages", (4, 64, 4, 3), (8, 64, 8, 3), (8, 64, 8, 2), (4, 64, 8, 3), (12, 64, 12, 3))


def _matmul(m: int, n: int, k: int, candidates: list[Config], **choices: object) -> Program:
    defaults = {"operand": "__nv_bfloat16", "layout_b": "layout_left", "bias_gelu": False}
    sizes = {"size_m": m, "size_n": n, "size_k": k} | defaults | choices
    return Program("matmul", sizes, (m, n), "bfloat16", candidates)


def _rows(kernel: str, columns: int, output_type: str, candidates: list[Config]) -> Program:
    rows = 16384
    sizes = {"rows": rows, "columns": columns}
    return Program(kernel, sizes, (rows, columns), output_type, candidates)


def _attention(head_size: int, causal: bool, *rows: tuple[int, ...]) -> Program:
    batch, heads, length = 4, 16, 4096
    sizes = {"heads": batch * heads, "length": length, "head_size": head_size, "causal": causal}
    shape = (batch, heads, length, head_size)
    return Program("attention", sizes, shape, "bfloat16", configs(_ATTENTION_KEYS, *rows))


def _filter(
    kernel: str, radius: int, candidates: list[Config], side: int = 8192, is_u16: bool = False
) -> Program:
    sizes = {"side": side, "radius": radius, "pixel": "uint16_t" if is_u16 else "float"}
    return Program(kernel, sizes, (side, side), "uint16" if is_u16 else "float32", candidates)


def _convolution(side: int, channels: int, *rows: tuple[int, ...]) -> Program:
    kernel, candidates = "narrow_convolution", _NARROW
    if rows:
        kernel, candidates = "convolution", configs(_CONVOLUTION_KEYS, *rows)
    sizes = {"side": side, "channels": channels}
    return Program(kernel, sizes, (side, side, channels), "float16", candidates)


PROGRAMS = {
    "vector_add_2^28": Program(
        "vector_add",
        {"length": 1 << 28},
        (1 << 28,),
        "float32",
        configs("tile_size warps", (1024, 8), (512, 4), (1024, 4), (2048, 16)),
    ),
    "softmax_16384x4096": _rows(
        "softmax",
        4096,
        "bfloat16",
        configs(
            "tile_rows front back warps",
            (1, 4096, 0, 4),
            (1, 4096, 0, 2),
            (1, 4096, 0, 8),
            (2, 4096, 0, 8),
        ),
    ),
    "softmax_16384x5000": _rows(
        "softmax",
        5000,
        "bfloat16",
        configs(
            "tile_rows front back warps",
            (1, 5000, 0, 4),
            (1, 5000, 0, 5),
            (1, 5120, 0, 4),
            (1, 5120, 0, 10),
            (1, 4096, 1024, 4),
        ),
    ),
    "rmsnorm_16384x4096": _rows(
        "rmsnorm", 4096, "bfloat16", configs("tile_rows warps", (1, 4), (1, 8), (1, 16), (2, 8))
    ),
    "transpose_8192": Program(
        "transpose",
        {"side": 8192},
        (8192, 8192),
        "float32",
        configs("tile_m tile_n warps", (64, 64, 4), (64, 64, 8), (32, 32, 4), (128, 64, 8)),
    ),
    "masked_sum_8192": Program(
        "masked_sum",
        {"length": 8192**2},
        (),
        "float32",
        configs(
            "tile_size steps warps",
            (4096, 1, 8),
            (8192, 1, 8),
            (16384, 1, 16),
            (4096, 4, 8),
            (2048, 4, 4),
        ),
    ),
    "cumsum_16384x4096": _rows(
        "cumsum", 4096, "float32", configs("tile_rows warps", (1, 16), (1, 8), (1, 4), (1, 32))
    ),
    **{f"gaussian_r{radius}": _filter("gaussian", radius, _GAUSSIAN) for radius in (2, 4, 8)},
    **{f"stencil_r{radius}": _filter("stencil", radius, _SMALL_STENCIL) for radius in (1, 2, 3)},
    **{f"stencil_r{radius}": _filter("stencil", radius, _LARGE_STENCIL) for radius in (5, 7)},
    "stencil_r2_8191": _filter("stencil", 2, _SMALL_STENCIL[:3], side=8191),
    "stencil_r2_u16": _filter(
        "stencil",
        2,
        configs(_IMAGE_KEYS, (32, 128, 4, False), (16, 256, 4, False), (64, 128, 4, False)),
        is_u16=True,
    ),
    "affine_warp_2deg": Program(
        "affine_warp",
        {"side": 8192},
        (8192, 8192),
        "float32",
        configs("tile_h tile_w warps", (16, 64, 4), (32, 32, 4), (8, 128, 4), (32, 64, 8)),
    ),
    "conv3x3_c8_2048": _convolution(2048, 8),
    "conv3x3_c16_2048": _convolution(2048, 16),
    "conv3x3_c32_2048": _convolution(2048, 32, (4, 64, 32, 4, 2, 1), (8, 64, 32, 8, 3, 1), (4, 64, 32, 8, 3, 1), (12, 64, 32, 12, 3, 1)),
    "conv3x3_c64_1024": _convolution(1024, 64, (4, 64, 64, 8, 2, 1), (32, 8, 64, 8, 2, 1), (4, 64, 64, 16, 2, 1), (24, 8, 64, 12, 3, 1)),
    "conv3x3_c128_512": _convolution(512, 128, (4, 64, 128, 8, 4, 1), (4, 64, 128, 8, 4, 2), (32, 8, 128, 8, 5, 1)),
    "conv3x3_c256_512": _convolution(512, 256, (4, 64, 128, 8, 4, 1), (2, 64, 256, 8, 3, 2), (16, 8, 256, 8, 4, 1), (16, 8, 256, 8, 4, 2)),
    "matmul_1024x1024x1024": _matmul(1024, 1024, 1024, _SMALL),
    "matmul_4096x4096x4096": _matmul(4096, 4096, 4096, _LARGE),
    "matmul_8192x8192x8192": _matmul(8192, 8192, 8192, _LARGE),
    "matmul_4000x4104x4072": _matmul(4000, 4104, 4072, _RAGGED),
    "matmul_16x8192x8192": _matmul(16, 8192, 8192, _SKINNY),
    "matmul_4096_bias_gelu": _matmul(4096, 4096, 4096, _LARGE, bias_gelu=True),
    "matmul_4096x4096x4096_kn": _matmul(4096, 4096, 4096, _LARGE, layout_b="layout_right"),
    "matmul_8192_fp8": _matmul(8192, 8192, 8192, _FP8, operand="__nv_fp8_e4m3"),
    "attention_d128": _attention(128, False, (128, 128, 8, 2, 1, 1, 1), (128, 128, 8, 2, 1, 1, 0), (128, 128, 8, 2, 1, 0, 0), (128, 128, 8, 2, 2, 1, 1), (128, 160, 8, 2, 1, 1, 1)),
    "attention_d128_causal": _attention(128, True, (128, 128, 8, 2, 1, 1, 1), (128, 128, 8, 2, 1, 1, 0), (128, 128, 8, 2, 1, 0, 0)),
    "attention_d64": _attention(64, False, (128, 128, 8, 3, 1, 1, 1), (128, 128, 8, 3, 1, 1, 0), (192, 128, 12, 3, 1, 1, 1), (192, 128, 12, 3, 1, 0, 0), (192, 192, 12, 2, 1, 0, 0), (128, 256, 8, 2, 1, 0, 0)),
}

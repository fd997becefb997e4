"""Which tile program competes on each workload, and the configurations that it is tuned over.

Sizes and configurations reach a program as macros: `tile_m` is `TILE_M`.
"""

from dataclasses import dataclass, replace
from pathlib import Path

from bench.harness.config import Config, configs

OVERHEAD = "overhead"
KERNELS = Path(__file__).resolve().parents[1] / "kernels"


@dataclass(frozen=True)
class Program:
    """A file in `bench/kernels` that defines `int run(inputs..., output, stream)`."""

    kernel: str
    sizes: Config
    output_shape: tuple[int, ...]
    output_type: str
    candidates: list[Config]
    arch: str = "sm_90a"
    second_output_type: str | None = None
    # That of the first, if it is left out.
    second_output_shape: tuple[int, ...] | None = None

    @property
    def source(self) -> Path:
        return KERNELS / f"{self.kernel}.cu"

    def macros(self, config: Config) -> list[str]:
        """Return the compiler flags for one candidate."""
        return [
            f"-D{name.upper()}={str(value).lower() if isinstance(value, bool) else value}"
            for name, value in (self.sizes | config).items()
        ]


_MATMUL_KEYS = "tile_m tile_n tile_k warps stages persistent group cluster"
_LARGE = configs(
    _MATMUL_KEYS,
    (128, 256, 64, 8, 4, True, 16, 1),
    (128, 256, 64, 8, 4, True, 16, 2),
)
# Narrower tiles fill the last wave, and pairs of blocks share rows that straddle cache lines.
_RAGGED = configs(
    _MATMUL_KEYS,
    (256, 128, 64, 8, 4, True, 16, 2),
    (256, 128, 64, 8, 4, True, 8, 2),
    (128, 208, 64, 8, 4, True, 16, 2),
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
_AMPERE = configs(
    _MATMUL_KEYS,
    (128, 128, 32, 4, 4, False, 8, 1),
    (128, 256, 64, 8, 3, False, 8, 1),
)
_FP8 = [config | {"tile_k": 128} for config in _LARGE]
_FP8_ACCURATE = configs(
    _MATMUL_KEYS,
    (128, 256, 128, 8, 4, True, 16, 1),
    (128, 256, 128, 8, 4, True, 16, 2),
    (256, 128, 128, 8, 4, True, 16, 2),
    (256, 128, 128, 16, 4, True, 16, 2),
    (128, 128, 128, 8, 6, True, 16, 2),
)
_ATTENTION_KEYS = "tile_q tile_k warps stages"
_IMAGE_KEYS = "tile_h tile_w warps"
_STENCIL = configs(_IMAGE_KEYS, (16, 128, 4), (32, 128, 4), (24, 128, 4))
_GAUSSIAN = configs(_IMAGE_KEYS, (48, 128, 4), (64, 64, 4))
_BYTE_FILTER = configs(_IMAGE_KEYS, (32, 128, 4), (64, 128, 4), (32, 256, 4))
_CONVOLUTION_KEYS = "tile_h tile_w tile_n warps stages cluster"
_LINES = configs("tile_rows warps", (1, 1), (2, 1), (2, 2), (4, 4), (4, 2))
_KMEANS: Config = {"points": 1 << 22, "features": 32, "clusters": 64}
_NARROW = configs("tile_h tile_w warps stages", (8, 64, 8, 2), (4, 64, 4, 3), (6, 64, 4, 2))


def _matmul(m: int, n: int, k: int, candidates: list[Config], **choices: object) -> Program:
    types = {"operand": "__nv_bfloat16", "layout_b": "layout_left"}
    switches = {"bias_gelu": False, "fast_accumulation": False}
    sizes = {"size_m": m, "size_n": n, "size_k": k} | types | switches | choices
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


def _unhinted_attention(causal: bool) -> Program:
    tuned = _attention(128, causal)
    return replace(tuned, kernel="unhinted_attention", output_type="float16", candidates=[{}])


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


def _ordering(kernel: str, count: int, candidates: list[Config]) -> Program:
    sizes = {"rows": 65536, "columns": 1024, "count": count}
    second = "int32" if "top_k" in kernel else None
    return Program(kernel, sizes, (65536, count), "float32", candidates, second_output_type=second)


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
    **{f"stencil_r{radius}": _filter("stencil", radius, _STENCIL) for radius in (1, 2, 3, 5, 7)},
    "stencil_r2_8191": _filter("stencil", 2, _STENCIL[:2], side=8191),
    "stencil_r2_u16": _filter(
        "stencil", 2, configs(_IMAGE_KEYS, (32, 128, 4), (64, 128, 4)), is_u16=True
    ),
    **{
        f"{kernel}_u8": Program(kernel, {"side": 8192}, (8192, 8192), "uint8", _BYTE_FILTER)
        for kernel in ("sobel", "median")
    },
    "affine_warp_2deg": Program(
        "affine_warp",
        {"side": 8192},
        (8192, 8192),
        "float32",
        configs(_IMAGE_KEYS, (32, 64, 4), (16, 128, 4), (8, 64, 2), (16, 32, 1)),
    ),
    "conv3x3_c8_2048": _convolution(2048, 8),
    "conv3x3_c16_2048": _convolution(2048, 16),
    "conv3x3_c32_2048": _convolution(2048, 32, (8, 64, 32, 8, 2, 1), (4, 64, 32, 4, 2, 1)),
    "conv3x3_c64_1024": _convolution(
        1024, 64, (4, 64, 64, 16, 2, 1), (3, 64, 64, 12, 3, 1), (4, 64, 64, 8, 2, 1)
    ),
    "conv3x3_c128_512": _convolution(512, 128, (4, 64, 128, 8, 4, 1), (4, 64, 128, 8, 4, 2)),
    "conv3x3_c256_512": _convolution(512, 256, (2, 64, 256, 8, 3, 2), (4, 64, 128, 8, 4, 1)),
    "histogram_2^28": Program(
        "histogram",
        {"length": 1 << 28},
        (256,),
        "int32",
        configs("tile_size warps per_sm", (16384, 16, 4), (32768, 32, 2)),
    ),
    "compaction_2^26": Program(
        "compaction",
        {"length": 1 << 26},
        (1 << 26,),
        "float32",
        configs("tile_size warps per_sm", (4096, 8, 4), (2048, 4, 8)),
        second_output_type="int32",
        second_output_shape=(),
    ),
    "mandelbrot_4096": Program(
        "mandelbrot",
        {"side": 4096, "limit": 256},
        (4096, 4096),
        "int32",
        configs("tile_h tile_w warps burst", (32, 16, 4, 16), (32, 16, 4, 8)),
    ),
    "kmeans_assign": Program(
        "kmeans_assign",
        _KMEANS,
        (1 << 22,),
        "int32",
        configs("tile_points warps stages per_sm", (64, 4, 4, 3), (64, 4, 6, 3)),
    ),
    "kmeans_update": Program(
        "kmeans_update",
        _KMEANS,
        (64, 32),
        "float32",
        configs("tile_points warps per_sm", (256, 32, 2), (256, 16, 2)),
        second_output_type="int32",
        second_output_shape=(64,),
    ),
    "top8_65536x1024": _ordering("top_k", 8, _LINES),
    "top32_65536x1024": _ordering("top_k", 32, _LINES),
    "sort_65536x1024": _ordering("sort", 1024, _LINES),
    "matmul_1024x1024x1024": _matmul(1024, 1024, 1024, _SMALL),
    "matmul_4096x4096x4096": _matmul(4096, 4096, 4096, _LARGE),
    "matmul_8192x8192x8192": _matmul(8192, 8192, 8192, _LARGE),
    "matmul_4000x4104x4072": _matmul(4000, 4104, 4072, _RAGGED),
    "matmul_16x8192x8192": _matmul(16, 8192, 8192, _SKINNY),
    "matmul_4096_bias_gelu": _matmul(4096, 4096, 4096, _LARGE, bias_gelu=True),
    "matmul_4096x4096x4096_kn": _matmul(4096, 4096, 4096, _LARGE, layout_b="layout_right"),
    "matmul_8192_fp8": _matmul(
        8192, 8192, 8192, _FP8, operand="__nv_fp8_e4m3", fast_accumulation=True
    ),
    "matmul_8192_fp8_accurate": _matmul(8192, 8192, 8192, _FP8_ACCURATE, operand="__nv_fp8_e4m3"),
    "matmul_4096_sm_80": replace(_matmul(4096, 4096, 4096, _AMPERE), arch="sm_80"),
    "matmul_4096_roles": Program(
        "roles_matmul",
        {"side": 4096},
        (4096, 4096),
        "bfloat16",
        configs("tile_m tile_n tile_k warps stages group", (128, 256, 64, 8, 4, 16)),
    ),
    **{
        f"matmul_{side}_bias_gelu_unhinted": Program(
            "unhinted_matmul", {"side": side}, (side, side), "bfloat16", [{}]
        )
        for side in (4096, 4095)
    },
    "attention_d128_unhinted": _unhinted_attention(causal=False),
    "attention_d128_causal_unhinted": _unhinted_attention(causal=True),
    OVERHEAD: Program("launches", {}, (), "bfloat16", [{}]),
    "attention_d128": _attention(128, False, (128, 128, 8, 2), (128, 160, 8, 2)),
    "attention_d128_causal": _attention(128, True, (128, 128, 8, 2), (128, 64, 8, 3)),
    "attention_d64": _attention(64, False, (192, 128, 12, 3), (192, 128, 12, 2)),
}

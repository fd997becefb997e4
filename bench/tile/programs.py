"""Every workload: its tile program, the settings that are tried, and where its problem is made.

Sizes and settings reach a program as macros: `tile_m` is `TILE_M`.
"""

import importlib
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.harness.config import Config, configs

if TYPE_CHECKING:
    from bench.harness.case import Case

OVERHEAD, TRAINING = "overhead", "transformer"
FROM_PYTHON = {OVERHEAD, TRAINING}
"""They are timed on the host, through the Python package, and have no Case."""
HINTS = "hints"
"""In a setting, the words for `--hint`."""
BENCH = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Program:
    """A file that defines `run(arguments..., stream)`."""

    source: Path
    problem: tuple[Any, ...]
    """A function below `bench` that returns the Case, and its arguments.

    It is named, not imported, so that translating needs no PyTorch.
    """
    sizes: Config
    candidates: list[Config]
    arch: str = "sm_90a"
    group: str = "tuned"
    exports: tuple[str, ...] = ("--export=run",)

    @property
    def is_field(self) -> bool:
        return self.group.startswith("field")

    def make_case(self, *arguments: Any) -> "Case":
        """Return the problem, or the one for other arguments."""
        module, _, function = self.problem[0].rpartition(".")
        make = getattr(importlib.import_module(f"bench.{module}"), function)
        return make(*(arguments or self.problem[1:]))

    def macros(self, config: Config) -> list[str]:
        """Return the flags of one candidate for any compiler."""
        return [
            f"-D{name.upper()}={str(value).lower() if isinstance(value, bool) else value}"
            for name, value in (self.sizes | config).items()
            if name != HINTS
        ]

    def flags(self, config: Config) -> list[str]:
        """Return those for tile2cu."""
        hints = config.get(HINTS, "").split()
        return self.macros(config) + [word for hint in hints for word in ("--hint", hint)]


def _setting(line: str) -> Config:
    if not re.fullmatch(r"( -D[A-Z_\d]+=\d+| --hint \S+)*", line):
        raise ValueError(f"`// try:{line}` may only have -DNAME=NUMBER and --hint KEY=VALUE")
    macros = {name.lower(): int(value) for name, value in re.findall(r"-D(\w+)=(\d+)", line)}
    hints = " ".join(re.findall(r"--hint (\S+)", line))
    return macros | ({HINTS: hints} if hints else {})


def _field(source: Path) -> Program:
    """Its settings are its `// try:` lines, and its problem is made by the module beside it."""
    lines = re.findall(r"^// try:(.*)", source.read_text(), re.MULTILINE) or [""]
    group = source.parent.name
    problem = (f"field.{group}.{source.stem}.make", "cuda")
    return Program(source, problem, {}, list(map(_setting, lines)), group=f"field/{group}")


def _tuned(
    kernel: str, problem: tuple[Any, ...], sizes: Config, candidates: list[Config]
) -> Program:
    problem = (f"peers.{problem[0]}", *problem[1:])
    return Program(BENCH / "kernels" / f"{kernel}.cu", problem, sizes, candidates)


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
_BYTE_FILTER = configs(
    _IMAGE_KEYS, (32, 128, 4), (64, 128, 4), (32, 256, 4), (16, 256, 2), (16, 512, 4)
)
_CONVOLUTION_KEYS = "tile_h tile_w tile_n warps stages cluster"
_LINES = configs("tile_rows warps", (1, 1), (2, 1), (2, 2), (4, 4), (4, 2))
_KMEANS: Config = {"points": 1 << 22, "features": 32, "clusters": 64}
_NARROW = configs("tile_h tile_w warps stages", (8, 64, 8, 2), (4, 64, 4, 3), (6, 64, 4, 2))


def _matmul(
    m: int, n: int, k: int, candidates: list[Config], problem: str = "product", **choices: object
) -> Program:
    types = {"operand": "__nv_bfloat16", "layout_b": "layout_left"}
    switches = {"bias_gelu": False, "fast_accumulation": False}
    sizes = {"size_m": m, "size_n": n, "size_k": k} | types | switches | choices
    return _tuned("matmul", (f"matmul.{problem}", m, n, k), sizes, candidates)


def _unhinted_matmul(side: int, columns: int, bias_shift: int = 0) -> Program:
    problem = ("matmul.float_bias_gelu", side, columns, side, bias_shift)
    return _tuned("unhinted_matmul", problem, {"side": side, "columns": columns}, [{}])


def _rows(kernel: str, columns: int, candidates: list[Config]) -> Program:
    rows = 16384
    sizes = {"rows": rows, "columns": columns}
    return _tuned(kernel, (f"streaming.{kernel}", rows, columns), sizes, candidates)


def _attention(head_size: int, causal: bool, *rows: tuple[int, ...]) -> Program:
    """Without settings it is the acceptance test's kernel."""
    batch, heads, length = 4, 16, 4096
    sizes = {"heads": batch * heads, "length": length, "head_size": head_size, "causal": causal}
    arguments = ((batch, heads, length, head_size), causal)
    if not rows:
        return _tuned("unhinted_attention", ("attention.half_attention", *arguments), sizes, [{}])
    problem = ("attention.attention", *arguments)
    return _tuned("attention", problem, sizes, configs(_ATTENTION_KEYS, *rows))


def _filter(
    problem: str, radius: int, candidates: list[Config], side: int = 8192, pixel: str = "float"
) -> Program:
    kernel = "gaussian" if problem == "gaussian" else "stencil"
    sizes = {"side": side, "radius": radius, "pixel": pixel}
    return _tuned(kernel, (f"image.{problem}", side, radius), sizes, candidates)


def _convolution(side: int, channels: int, *rows: tuple[int, ...]) -> Program:
    kernel, candidates = "narrow_convolution", _NARROW
    if rows:
        kernel, candidates = "convolution", configs(_CONVOLUTION_KEYS, *rows)
    sizes = {"side": side, "channels": channels}
    return _tuned(kernel, ("convolution.conv3x3", side, channels), sizes, candidates)


def _top_k(count: int) -> Program:
    sizes = {"rows": 65536, "columns": 1024, "count": count}
    return _sized("top_k", "ordering.top_k", sizes, _LINES)


def _sized(kernel: str, problem: str, sizes: Config, candidates: list[Config]) -> Program:
    """A program whose macros are just its problem's arguments."""
    return _tuned(kernel, (problem, *sizes.values()), sizes, candidates)


_TUNED = {
    "vector_add_2^28": _sized(
        "vector_add",
        "streaming.vector_add",
        {"length": 1 << 28},
        configs("tile_size warps", (1024, 8), (512, 4), (1024, 4), (2048, 16)),
    ),
    "softmax_16384x4096": _rows(
        "softmax",
        4096,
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
        "rmsnorm", 4096, configs("tile_rows warps", (1, 4), (1, 8), (1, 16), (2, 8))
    ),
    "transpose_8192": _sized(
        "transpose",
        "streaming.transpose",
        {"side": 8192},
        configs("tile_m tile_n warps", (64, 64, 4), (64, 64, 8), (32, 32, 4), (128, 64, 8)),
    ),
    "masked_sum_8192": _sized(
        "masked_sum",
        "streaming.masked_sum",
        {"length": 8192**2},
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
        "cumsum", 4096, configs("tile_rows warps", (1, 16), (1, 8), (1, 4), (1, 32))
    ),
    **{f"gaussian_r{radius}": _filter("gaussian", radius, _GAUSSIAN) for radius in (2, 4, 8)},
    **{f"stencil_r{radius}": _filter("stencil", radius, _STENCIL) for radius in (1, 2, 3, 5, 7)},
    "stencil_r2_8191": _filter("odd_stencil", 2, _STENCIL[:2], side=8191),
    "stencil_r2_u16": _filter(
        "u16_stencil", 2, configs(_IMAGE_KEYS, (32, 128, 4), (64, 128, 4)), pixel="uint16_t"
    ),
    **{
        f"{kernel}_u8": _sized(kernel, f"byte_images.{kernel}", {"side": 8192}, _BYTE_FILTER)
        for kernel in ("sobel", "median")
    },
    "affine_warp_2deg": _sized(
        "affine_warp",
        "image.affine_warp",
        {"side": 8192},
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
    "histogram_2^28": _sized(
        "histogram",
        "irregular.histogram",
        {"length": 1 << 28},
        configs("tile_size warps per_sm", (16384, 16, 4), (32768, 32, 2)),
    ),
    "compaction_2^26": _sized(
        "compaction",
        "irregular.compaction",
        {"length": 1 << 26},
        configs("tile_size warps per_sm", (8192, 4, 4), (4096, 4, 8)),
    ),
    "mandelbrot_4096": _sized(
        "mandelbrot",
        "irregular.mandelbrot",
        {"side": 4096, "limit": 256},
        configs("tile_h tile_w warps burst", (32, 16, 4, 16), (32, 16, 4, 8)),
    ),
    "kmeans_assign": _sized(
        "kmeans_assign",
        "kmeans.assign",
        _KMEANS,
        configs("tile_points warps stages per_sm", (64, 4, 4, 3), (64, 4, 6, 3)),
    ),
    "kmeans_update": _sized(
        "kmeans_update",
        "kmeans.update",
        _KMEANS,
        configs("tile_points warps per_sm", (256, 32, 2), (256, 16, 2)),
    ),
    "top8_65536x1024": _top_k(8),
    "top32_65536x1024": _top_k(32),
    "sort_65536x1024": _sized("sort", "ordering.sort", {"rows": 65536, "columns": 1024}, _LINES),
    "matmul_1024x1024x1024": _matmul(1024, 1024, 1024, _SMALL),
    "matmul_4096x4096x4096": _matmul(4096, 4096, 4096, _LARGE),
    "matmul_8192x8192x8192": _matmul(8192, 8192, 8192, _LARGE),
    "matmul_4000x4104x4072": _matmul(4000, 4104, 4072, _RAGGED),
    "matmul_16x8192x8192": _matmul(16, 8192, 8192, _SKINNY),
    "matmul_4096_bias_gelu": _matmul(4096, 4096, 4096, _LARGE, "bias_gelu", bias_gelu=True),
    "matmul_4096x4096x4096_kn": _matmul(
        4096, 4096, 4096, _LARGE, "kn_product", layout_b="layout_right"
    ),
    "matmul_8192_fp8": _matmul(
        8192, 8192, 8192, _FP8, "fp8_product", operand="__nv_fp8_e4m3", fast_accumulation=True
    ),
    "matmul_8192_fp8_accurate": _matmul(
        8192, 8192, 8192, _FP8_ACCURATE, "accurate_fp8_product", operand="__nv_fp8_e4m3"
    ),
    "matmul_4096_sm_80": replace(
        _matmul(4096, 4096, 4096, _AMPERE, "cublas_product"), arch="sm_80"
    ),
    "matmul_4096_roles": _tuned(
        "roles_matmul",
        ("matmul.cublas_product", 4096, 4096, 4096),
        {"side": 4096},
        configs("tile_m tile_n tile_k warps stages group", (128, 256, 64, 8, 4, 16)),
    ),
    "matmul_4096_bias_gelu_unhinted": _unhinted_matmul(4096, 4096),
    "matmul_4096_odd_bias_unhinted": _unhinted_matmul(4096, 4096, bias_shift=1),
    "matmul_4096_odd_n_unhinted": _unhinted_matmul(4096, 4095),
    "matmul_4095_bias_gelu_unhinted": _unhinted_matmul(4095, 4095),
    "attention_d128_unhinted": _attention(128, False),
    "attention_d128_causal_unhinted": _attention(128, True),
    "attention_d128": _attention(128, False, (128, 128, 8, 2), (128, 160, 8, 2)),
    "attention_d128_causal": _attention(128, True, (128, 128, 8, 2), (128, 64, 8, 3)),
    "attention_d64": _attention(64, False, (192, 128, 12, 3), (192, 128, 12, 2)),
    OVERHEAD: Program(BENCH / "kernels" / "launches.cu", (), {}, [{}], exports=("--export-all",)),
    TRAINING: Program(
        BENCH.parent / "examples" / "transformer" / "kernels.cu",
        (),
        {},
        [{}],
        exports=(
            "--export-all",
            *(
                f"--export={layer}{way}"
                for layer in ("attention", "feed_forward")
                for way in ("", "_backward")
            ),
        ),
    ),
}
# The peers' sources have a second suffix.
_FIELD = sorted(file for file in BENCH.glob("field/*/*.cu") if len(file.suffixes) == 1)
PROGRAMS = _TUNED | {source.stem: _field(source) for source in _FIELD}

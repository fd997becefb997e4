"""The wait for a matmul that has never been built: tile2cu's beside Triton's. It needs no GPU."""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import triton
from triton.backends.compiler import GPUTarget

import tile2cu
from bench.peers.matmul import matmul_kernel
from bench.tile.folder import ROOT

_TILE = {"tile_m": 128, "tile_n": 256, "tile_k": 64}
_SIGNATURE = {
    "a": "tensordesc<bf16[128,64]>",
    "b": "tensordesc<bf16[256,64]>",
    "out": "tensordesc<bf16[128,256]>",
}


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _compile_with_triton() -> None:
    constants = _TILE | dict.fromkeys("mnk", 4096) | {"bias": None, "group": 8}
    constants |= {"b_is_kn": False, "persistent": True, "halves": False}
    signature = {name: _SIGNATURE.get(name, "constexpr") for name in matmul_kernel.arg_names}
    with tempfile.TemporaryDirectory() as empty_cache:
        triton.knobs.cache.dir = empty_cache
        source = triton.compiler.ASTSource(matmul_kernel, signature, constants)
        triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": 8, "num_stages": 3})


def _load_anew(text: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "matmul.cu")
        source.write_text(text)
        Path(folder, "support.h").symlink_to(ROOT / "examples" / "support.h")
        tile2cu.load(source, on="gpu", arch="sm_90a")


def main() -> None:
    """Print a Markdown table. The first round, which also starts each tool up, stands apart."""
    parser = argparse.ArgumentParser(prog="python3 -m bench.cold_load", description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, choices=range(1, 100), metavar="N")
    options = parser.parse_args()
    whole = (ROOT / "examples" / "matmul.cu").read_text()
    kernel = whole.partition("int main")[0].replace('#include "support.h"', "")
    contenders: dict[str, Callable[[], None]] = {
        f"Triton {triton.__version__}, source to cubin": _compile_with_triton,
        "`tile2cu.load` of `examples/matmul.cu`": lambda: _load_anew(whole),
        "the same without `main`": lambda: _load_anew(kernel),
    }
    with tempfile.TemporaryDirectory() as empty_cache:
        os.environ["TILE2CU_CACHE"] = empty_cache
        first, *rounds = [
            [_seconds(work) for work in contenders.values()] for _ in range(1 + options.rounds)
        ]
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    print("| cold matmul | s | times Triton's | the very first time, s |\n" + "| --- " * 4 + "|")
    for name, median, once in zip(contenders, medians, first, strict=True):
        print(f"| {name} | {median:.2f} | {median / medians[0]:.2f} | {once:.2f} |")


if __name__ == "__main__":
    main()

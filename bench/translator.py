"""CPU time and peak memory of tile2cu itself: beside nvcc, and as its input grows tenfold."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from bench.tile.folder import DEFAULT_TILE2CU, NVCC_FLAGS, ROOT

_PROLOGUE = "#include <cuda_fp16.h>\n#include <cuda_tile.h>\nnamespace ct = cuda::tiles;\n"


_STATEMENTS = (
    "x = x * {0}.5f + tiles.load_masked(i + {0}, 0);",
    "x = x - ct::reduce_max<1>(x) * {0}.25f;",
    "tiles.store_masked(x, i + {0}, 1);",
)
_POINTERS = (
    "x = x + ct::load_masked(data + at + {0}, at + {0} < rows);",
    "ct::store_masked(data + at + {0} * columns, x, at < columns);",
)
_CONTROL = (
    "for (int j = {0}; j < rows; ++j) x = x + tiles.load_masked(j, {0});",
    "if (rows > {0}) {{ tiles.store_masked(x, i, {0}); ++i; }}",
    "if (columns == {0}) x = x * x; else if (i < 0) return;",
)
_PRODUCTS = (
    "for (int j = {0}; j < rows; ++j) "
    "x = ct::mma(left.load_masked(i, j), right.load_masked(j, {0}), x);",
)


def _kernel(name: str, steps: Sequence[str], statements: int) -> str:
    return (
        f"__tile_global__ void {name}(float* data, const __half* halves, "
        "int rows, int columns) {\n"
        "  ct::tensor_span span{data, ct::extents{rows, columns}};\n"
        "  ct::partition_view tiles{span, ct::shape<64, 64>{}};\n"
        "  ct::tensor_span operands{halves, ct::extents{rows, columns}};\n"
        "  ct::partition_view left{operands, ct::shape<64, 32>{}};\n"
        "  ct::partition_view right{operands, ct::shape<32, 64>{}};\n"
        "  auto at = ct::iota<ct::tile<int, ct::shape<64, 64>>>();\n"
        "  int i = ct::bid().x;\n"
        "  auto x = tiles.load_masked(i, 0);\n"
        + "".join(f"  {steps[step % len(steps)].format(step)}\n" for step in range(statements))
        + "  tiles.store_masked(x, i, 0);\n}\n"
    )


_GROWTH: dict[str, tuple[Sequence[int], Callable[[int], str]]] = {
    "kernels": (
        (1, 10, 100),
        lambda count: "".join(_kernel(f"k{i}", _STATEMENTS, 6) for i in range(count)),
    ),
    "statements on views": ((10, 100, 1000), partial(_kernel, "k", _STATEMENTS)),
    "statements on pointers": ((10, 100, 1000), partial(_kernel, "k", _POINTERS)),
    "loops and branches": ((10, 100, 1000), partial(_kernel, "k", _CONTROL)),
    "matrix-product loops": ((1, 10, 100), partial(_kernel, "k", _PRODUCTS)),
}


def _cost(command: Sequence[str | Path], rounds: int) -> str:
    """Return two cells: the median CPU seconds, and the megabytes of the largest process."""
    seconds, kilobytes = [], 0
    for _ in range(rounds):
        with subprocess.Popen(command) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {' '.join(map(str, command))}")
        seconds.append(usage.ru_utime + usage.ru_stime)
        kilobytes = max(kilobytes, usage.ru_maxrss)
    return f"{statistics.median(seconds):.2f} | {kilobytes * 1024 / 1e6:.0f}"


def main() -> None:
    """Print two Markdown tables."""
    parser = argparse.ArgumentParser(prog="python3 -m bench.translator", description=__doc__)
    parser.add_argument("--tile2cu", type=Path, default=DEFAULT_TILE2CU, help="the compiler")
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 100), metavar="N")
    options = parser.parse_args()
    if not options.tile2cu.is_file():
        parser.error(f"{options.tile2cu} does not exist: build it, or name it with --tile2cu")

    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "generated.cu")

        def translate(source: Path) -> str:
            return _cost([options.tile2cu.resolve(), source, "-o", output], options.rounds)

        print("| example | tile2cu, s | MB | nvcc on its output, s | MB |\n" + "| --- " * 5 + "|")
        include = [f"-I{ROOT / 'runtime' / 'include'}", f"-I{ROOT / 'examples'}"]
        nvcc = ["nvcc", *NVCC_FLAGS, *include, "-c", str(output), "-o", f"{output}.o"]
        for source in sorted((ROOT / "examples").glob("*.cu")):
            if source.suffixes == [".cu"]:
                print(f"| {source.stem} | {translate(source)} | {_cost(nvcc, options.rounds)} |")

        print("\n| input | tile2cu, s | MB |\n" + "| --- " * 3 + "|")
        grown = Path(folder, "grown.cu")
        for what, (counts, write) in _GROWTH.items():
            for count in counts:
                grown.write_text(_PROLOGUE + write(count))
                print(f"| {what}: {count} | {translate(grown)} |", flush=True)


if __name__ == "__main__":
    main()

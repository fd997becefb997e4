"""Translate the benchmark's tile programs. It needs tile2cu, and no GPU or PyTorch."""

import argparse
import sys
from pathlib import Path

from bench.harness.selection import add_only_option, select
from bench.tile import folder, nvcc_tile
from bench.tile.programs import PROGRAMS


def main() -> int:
    """Return 1 if any candidate failed."""
    parser = argparse.ArgumentParser(prog="python3 -m bench.translate", description=__doc__)
    add_only_option(parser)
    parser.add_argument("--folder", type=Path, default=folder.DEFAULT_FOLDER, help="where to write")
    parser.add_argument("--tile2cu", type=Path, default=folder.DEFAULT_TILE2CU, help="the compiler")
    parser.add_argument(
        "--limit", type=int, metavar="N", help="only the first N candidates of each"
    )
    parser.add_argument(
        "--nvcc-tile", type=Path, metavar="NVCC", help="also build with NVIDIA's tile compiler"
    )
    parser.add_argument("--jobs", type=int, metavar="N", default=folder.CORES)
    options = parser.parse_args()
    names = select(parser, options.only)
    if not options.tile2cu.is_file():
        parser.error(f"{options.tile2cu} does not exist: build it, or name it with --tile2cu")
    if options.jobs < 1 or (options.limit is not None and options.limit < 1):
        parser.error("--jobs and --limit start at 1")
    rival = options.nvcc_tile
    if rival and not (rival.is_file() and nvcc_tile.runtime_of(rival)):
        parser.error(f"{rival} is not the nvcc of a toolkit with a static CUDA runtime")

    done = folder.translate(
        options.tile2cu.resolve(), options.folder, names, options.limit, options.jobs
    )
    failed = sum(candidate.failure is not None for candidate in done)
    print(f"{len(done) - failed} of {len(done)} candidates are current in {options.folder}")
    if any(PROGRAMS[name].is_field for name in names) and not folder.fetch_peers(options.folder):
        print(f"pip could not fetch {', '.join(folder.PEERS_PACKAGES)}, so those peers will fail")
        failed += 1
    if rival:
        built = nvcc_tile.compile_all(rival, options.folder, names, options.limit, options.jobs)
        for each in built:
            if each.failure:
                print(f"{nvcc_tile.NAME} {each.workload} {each.config} {each.failure}")
        print(f"{sum(not each.failure for each in built)} of {len(built)} built with {rival}")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())

"""Run one tile2cu candidate once and check it: for `ncu --profile-from-start off` and the like."""

import argparse
import sys
from pathlib import Path

import torch

from bench.harness.runner import make_case
from bench.tile import folder
from bench.tile.contender import contender
from bench.tile.programs import FROM_PYTHON, PROGRAMS


def main() -> int:
    """Return 1 if the result is wrong."""
    parser = argparse.ArgumentParser(prog="python3 -m bench.once", description=__doc__)
    parser.add_argument("workload", choices=PROGRAMS.keys() - FROM_PYTHON, metavar="WORKLOAD")
    parser.add_argument("index", type=int, nargs="?", default=0, help="which candidate (0)")
    parser.add_argument(
        "--folder", type=Path, default=folder.DEFAULT_FOLDER, help="what bench.translate wrote"
    )
    options = parser.parse_args()
    candidates = folder.read(options.folder, [options.workload])
    if not 0 <= options.index < len(candidates):
        parser.error(f"{options.workload} has candidates 0 to {len(candidates) - 1}")
    if not torch.cuda.is_available():
        parser.error("no CUDA device is available")
    [candidate] = folder.build(options.folder, [candidates[options.index]])

    case = make_case(options.workload)
    with torch.cuda.profiler.profile():
        outputs = contender(candidate, case)()
        torch.cuda.synchronize()
    error = case.error(outputs, case.expected)
    print(f"{options.workload} {candidate.config}: error {error:.2e} of {case.tolerance:.0e}")
    return int(not error <= case.tolerance)


if __name__ == "__main__":
    sys.exit(main())

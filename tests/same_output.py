"""Show that a change to the compiler leaves its output as it was.

Two compilers translate every test program, example and benchmark kernel, and random kernels.
"""

import argparse
import difflib
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.tile.programs import PROGRAMS
from tests.emulated import DEVICES, ROOT, call
from tests.random.generator import generate
from tests.random.program import program

BATCH = 50
LINES_SHOWN = 20


def programs():
    for part in ("examples", "tests/acceptance", "tests/programs", "tests/schedules"):
        for source in sorted((ROOT / part).rglob("*.cu")):
            if not source.name.endswith(".generated.cu"):
                yield source, f"-I{ROOT}/tests/acceptance"


def benchmarks():
    for benchmark in PROGRAMS.values():
        yield benchmark.source, *benchmark.flags(benchmark.candidates[0])


def random_programs(count, scratch):
    kernels = [generate(seed) for seed in range(count)]
    for first in range(0, count, BATCH):
        source = scratch / f"random_{first}.cu"
        source.write_text(program(kernels[first : first + BATCH]))
        yield source, f"-I{ROOT}/tests/random"


def differences(compilers, arguments):
    """A program that an architecture cannot run counts with its errors."""
    outcomes = [call(compiler, *arguments) for compiler in compilers]
    old, new = ((o.output + o.errors).splitlines() for o in outcomes)
    return list(difflib.unified_diff(old, new, lineterm="", n=1))[2:] if old != new else []


def main():
    parser = argparse.ArgumentParser(prog="python3 -m tests.same_output", description=__doc__)
    parser.add_argument("old", type=Path, help="a copy of the compiler from before the change")
    parser.add_argument("new", type=Path, nargs="?", default=ROOT / "build" / "bin" / "tile2cu")
    parser.add_argument("--random", type=int, default=2000, metavar="N", help="kernels")
    parser.add_argument("--only", default="", metavar="TEXT", help="files whose path holds it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        inputs = [*programs(), *benchmarks(), *random_programs(options.random, Path(scratch))]
        jobs = [
            (*arguments, "--arch", arch)
            for arguments in inputs
            for arch in DEVICES
            if options.only in str(arguments[0])
        ]
        changed = 0
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            found = pool.map(lambda job: differences((options.old, options.new), job), jobs)
            for job, lines in zip(jobs, found, strict=True):
                if lines:
                    print(f"{job[0]} for {job[-1]}:", *lines[:LINES_SHOWN], sep="\n", flush=True)
                    changed += 1
    print(f"{changed} of {len(jobs)} translations differ")
    return int(changed > 0 or not jobs)


if __name__ == "__main__":
    sys.exit(main())

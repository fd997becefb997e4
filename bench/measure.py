"""Check and time every contender. This step needs a Hopper GPU, nvcc, PyTorch and Triton."""

import argparse
import json
import sys
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch

from bench.harness import device, report, runner
from bench.harness.ceilings import measure_ceilings
from bench.harness.selection import add_only_option, select
from bench.peers.catalog import workloads
from bench.peers.overhead import measure_overheads
from bench.tile import contender, folder, nvcc_tile
from bench.tile.launches import measure_launches
from bench.tile.programs import OVERHEAD, PROGRAMS


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m bench.measure", description=__doc__)
    add_only_option(parser)
    parser.add_argument("--json", metavar="FILE", type=Path, help="also write every figure here")
    parser.add_argument(
        "--folder", type=Path, default=folder.DEFAULT_FOLDER, help="what bench.translate wrote"
    )
    parser.add_argument("--trials", action="store_true", help="print tile2cu's tuning trials")
    sides = parser.add_mutually_exclusive_group()
    sides.add_argument("--no-peers", action="store_true", help="measure tile2cu alone")
    sides.add_argument("--no-tile2cu", action="store_true", help="measure the peers alone")
    return parser


def _nvcc_tile(parent: Path, names: list[str]) -> tuple[list[folder.Candidate], dict[str, str]]:
    """Return the candidates of NVIDIA's compiler, and its version or why it is skipped."""
    candidates = nvcc_tile.link(parent, names)
    if not candidates:
        return [], {}
    status = nvcc_tile.version(parent)
    if reason := contender.why_unusable(candidates[0], workloads()[candidates[0].workload]):
        return [], {nvcc_tile.NAME: f"{status} skipped ({reason})"}
    return candidates, {nvcc_tile.NAME: status}


def main() -> int:
    """Measure the chosen workloads and print the table. Return 1 if anything failed."""
    parser = _parser()
    options = parser.parse_args()
    offered = list(PROGRAMS) if options.no_peers else [*workloads(), OVERHEAD]
    chosen = select(parser, options.only, offered)
    names = [name for name in chosen if name != OVERHEAD]
    candidates = [] if options.no_tile2cu else folder.read(options.folder, chosen)
    if not torch.cuda.is_available():
        parser.error("no CUDA device is available")

    started = time.monotonic()
    figures: report.Figures = {}

    def progress(message: str) -> None:
        print(f"[{time.monotonic() - started:3.0f} s] {message}", file=sys.stderr, flush=True)

    def record(**sections: Any) -> None:
        figures.update(sections)
        if options.json:
            options.json.write_text(json.dumps(figures, indent=1) + "\n")

    record(versions=device.describe())
    candidates = folder.build(options.folder, candidates)
    progress(f"compiled {len(candidates)} tile2cu candidates")
    teams = {report.OURS: candidates}
    if not options.no_peers:
        teams[nvcc_tile.NAME], version = _nvcc_tile(options.folder, names)
        record(versions=figures["versions"] | version)
        runner.precompile(names)
        progress("compiled the peers")
    ceilings = measure_ceilings()
    record(ceilings=asdict(ceilings))
    lineup = partial(contender.enter, teams, options.no_peers)
    results = []
    for result in runner.measure_all(names, lineup, ceilings):
        results.append(asdict(result))
        record(workloads=results)
        progress(result.name)
    try:
        if OVERHEAD in chosen:
            overheads = {} if options.no_peers else measure_overheads()
            for candidate in (each for each in candidates if each.workload == OVERHEAD):
                overheads |= measure_launches(candidate)
            record(overheads=overheads)
    finally:
        if options.trials:
            print(*report.trials(figures), "", sep="\n")
        print(report.summary(figures))
    return int(any(report.failures(figures)))


if __name__ == "__main__":
    sys.exit(main())

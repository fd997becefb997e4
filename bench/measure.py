"""Check and time every contender. This step needs a Hopper GPU, nvcc, PyTorch, Triton and CuPy."""

import argparse
import json
import sys
import time
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from bench.harness import device, records, report, runner
from bench.harness.ceilings import Ceilings, measure_ceilings
from bench.harness.measure import Result
from bench.harness.selection import add_only_option, select
from bench.peers.overhead import measure_overheads
from bench.tile import folder, nvcc_tile
from bench.tile.programs import FROM_PYTHON, OVERHEAD, TRAINING
from bench.tile.training import measure_training


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m bench.measure", description=__doc__)
    add_only_option(parser)
    parser.add_argument("--json", metavar="FILE", type=Path, help="also write every figure here")
    parser.add_argument(
        "--folder", type=Path, default=folder.DEFAULT_FOLDER, help="what bench.translate wrote"
    )
    parser.add_argument("--trials", action="store_true", help="print each setting of tile2cu")
    sides = parser.add_mutually_exclusive_group()
    sides.add_argument("--no-peers", action="store_true", help="take their times from the records")
    sides.add_argument("--no-tile2cu", action="store_true", help="measure the peers alone")
    return parser


def _nvcc_tile(
    worker: runner.Worker, parent: Path, names: list[str]
) -> tuple[list[folder.Candidate], dict[str, str]]:
    """Return the candidates of NVIDIA's compiler, and its version or why it is skipped."""
    candidates = nvcc_tile.link(parent, names)
    if not candidates:
        return [], {}
    status = nvcc_tile.version(parent)
    try:
        reason = worker.run(runner.why_unusable, candidates[0])
    except runner.WorkerError as loss:
        reason = str(loss)
    if reason:
        return [], {nvcc_tile.NAME: f"{status} skipped ({reason})"}
    return candidates, {nvcc_tile.NAME: status}


def _overheads(candidates: list[folder.Candidate], with_peers: bool) -> dict[str, float]:
    from bench.tile.launches import measure_launches  # It imports CuPy, which takes a while.

    overheads = measure_overheads() if with_peers else {}
    for candidate in (each for each in candidates if each.workload == OVERHEAD):
        overheads |= measure_launches(candidate)
    return overheads


def _run(
    options: argparse.Namespace, chosen: list[str], worker: runner.Worker, figures: report.Figures
) -> None:
    """Fill `figures`, and keep the JSON file current in case the run is cut short."""
    started, with_peers = time.monotonic(), not options.no_peers
    names = [name for name in chosen if name not in FROM_PYTHON]

    def progress(message: str, **sections: Any) -> None:
        print(f"[{time.monotonic() - started:3.0f} s] {message}", file=sys.stderr, flush=True)
        figures.update(sections)
        if options.json:
            options.json.write_text(json.dumps(figures, indent=1) + "\n")

    candidates = [] if options.no_tile2cu else folder.read(options.folder, chosen)
    teams, versions = {}, device.describe()
    with runner.warming_up(names if with_peers else []):
        teams[report.OURS] = folder.build(options.folder, candidates)
        progress(f"compiled {len(candidates)} tile2cu candidates")
    if with_peers:
        teams[nvcc_tile.NAME], version = _nvcc_tile(worker, options.folder, names)
        progress("compiled the peers", versions=versions | version)
        ceilings = measure_ceilings()
        torch.cuda.empty_cache()
    else:
        recorded = records.recorded()
        figures.update({"versions": versions, report.BORROWED: True})
        ceilings = Ceilings(**recorded["ceilings"])
    results: list[report.Figures] = []
    progress("ceilings", ceilings=asdict(ceilings), workloads=results)
    for name in names:
        try:
            row = asdict(worker.run(runner.measure_workload, name, teams, with_peers, ceilings))
        except runner.WorkerError as loss:
            row = asdict(Result(name, failure=str(loss)))
        results.append(row if with_peers else records.with_peers_of(recorded, row))
        progress(report.brief(results[-1]))
    if OVERHEAD in chosen:
        progress(OVERHEAD, overheads=_overheads(teams[report.OURS], with_peers))
    for candidate in (each for each in teams[report.OURS] if each.workload == TRAINING):
        progress(TRAINING, overheads=figures.get("overheads", {}) | measure_training(candidate))


def main() -> int:
    """Measure the chosen workloads and print the tables. Return 1 if anything failed."""
    parser = _parser()
    options = parser.parse_args()
    chosen = select(parser, options.only)
    if options.json and options.json.resolve().parent == records.FOLDER:
        parser.error("write the run elsewhere, and record it with `python3 -m bench.table FILE`")
    if not torch.cuda.is_available():
        parser.error("no CUDA device is available")
    sys.path.append(str(options.folder.resolve() / folder.PEERS_SITE))
    figures: report.Figures = {}
    try:
        with closing(runner.Worker()) as worker:
            _run(options, chosen, worker, figures)
    finally:
        if options.trials:
            print(*report.trials(figures), "", sep="\n")
        if "workloads" in figures:
            print(report.summary(figures))
    return int(any(report.failures(figures)))


if __name__ == "__main__":
    sys.exit(main())

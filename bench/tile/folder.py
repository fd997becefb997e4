"""The folder of translated candidates, which carries them to a machine without tile2cu.

It holds the runtime headers in `include/`, and for each workload `<index>.cu` and a list.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from bench.harness.config import Config
from bench.harness.nvcc import build_library
from bench.tile.programs import PROGRAMS

ROOT = Path(__file__).resolve().parents[2]
DEFAULT_FOLDER = ROOT / "build" / "bench"
DEFAULT_TILE2CU = ROOT / "build" / "bin" / "tile2cu"
NVCC_FLAGS = ("-std=c++20", "-gencode=arch=compute_90a,code=sm_90a", "-Xptxas=-warn-spills")
CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Candidate:
    """One configuration of one workload's program."""

    workload: str
    index: int
    config: Config
    macros: list[str]
    failure: str | None = None
    library: str | None = None

    def source(self, folder: Path) -> Path:
        """Return where its generated CUDA is."""
        return _list_file(folder, self.workload).with_name(f"{self.index}.cu")


def _list_file(folder: Path, workload: str) -> Path:
    return folder / workload.replace("^", "e") / "candidates.json"


def _translate(tile2cu: Path, folder: Path, candidate: Candidate) -> Candidate:
    program, output = PROGRAMS[candidate.workload], candidate.source(folder)
    command = [str(tile2cu), str(program.source), "--arch", program.arch, *candidate.macros]
    command += ["-o", str(output)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.stderr:
        print(f"{candidate.workload} {candidate.config}:\n{result.stderr}", file=sys.stderr)
    if result.returncode:
        return replace(candidate, failure=f"tile2cu exited {result.returncode}: {result.stderr}")
    return candidate


def plan(folder: Path, workloads: Sequence[str], limit: int | None) -> list[Candidate]:
    """Give each workload an empty subfolder, and return its first `limit` candidates."""
    planned = []
    for name in workloads:
        subfolder = _list_file(folder, name).parent
        shutil.rmtree(subfolder, ignore_errors=True)
        subfolder.mkdir()
        for index, config in enumerate(PROGRAMS[name].candidates[:limit]):
            planned.append(Candidate(name, index, config, PROGRAMS[name].macros(config)))
    return planned


def write_lists(folder: Path, workloads: Sequence[str], done: Sequence[Candidate]) -> None:
    """Store the candidates for `read`."""
    for name in workloads:
        listed = [asdict(candidate) for candidate in done if candidate.workload == name]
        _list_file(folder, name).write_text(json.dumps(listed, indent=1) + "\n")


def translate(
    tile2cu: Path, folder: Path, workloads: Sequence[str], limit: int | None, jobs: int
) -> list[Candidate]:
    """Replace the headers and these workloads in `folder`, with `limit` candidates each."""
    shutil.copytree(ROOT / "runtime" / "include", folder / "include", dirs_exist_ok=True)
    planned = plan(folder, workloads, limit)
    with ThreadPoolExecutor(jobs) as pool:
        done = list(pool.map(lambda candidate: _translate(tile2cu, folder, candidate), planned))
    write_lists(folder, workloads, done)
    return done


def holds(folder: Path, workload: str) -> bool:
    """Return whether the folder lists candidates for this workload."""
    return _list_file(folder, workload).is_file()


def read(folder: Path, workloads: Sequence[str]) -> list[Candidate]:
    """Return the candidates of those workloads that have a tile program."""
    candidates = []
    for name in filter(PROGRAMS.__contains__, workloads):
        file = _list_file(folder, name)
        if not file.is_file():
            sys.exit(f"{name} is not in {folder}: run `python3 -m bench.translate` first")
        candidates += [Candidate(**fields) for fields in json.loads(file.read_text())]
    return candidates


def build(folder: Path, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Compile on all cores. Each candidate comes back with a library or a failure."""
    include = folder.resolve() / "include"
    headers = sorted(file for file in include.rglob("*") if file.is_file())

    def build_one(candidate: Candidate) -> Candidate:
        if candidate.failure:
            return candidate
        flags = [*NVCC_FLAGS, f"-I{include}", *candidate.macros]
        try:
            library = build_library(candidate.source(folder), flags, headers)
        except RuntimeError as error:
            return replace(candidate, failure=str(error))
        return replace(candidate, library=str(library))

    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(build_one, candidates))

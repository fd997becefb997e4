"""The folder of translated candidates, which carries them to a machine without tile2cu.

It holds the runtime headers in `include/`, the sources of the Python package in `python/`, and for
each workload `<index>.cu` and a list.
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
from bench.tile import package
from bench.tile.programs import OVERHEAD, PROGRAMS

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


def _translate(tile2cu: Path, folder: Path, candidate: Candidate, exports: bool) -> Candidate:
    program, output = PROGRAMS[candidate.workload], candidate.source(folder)
    command = [str(tile2cu), str(program.source), "--arch", program.arch, *candidate.macros]
    command += ["-o", str(output)]
    if exports:
        command.append("--export-all" if candidate.workload == OVERHEAD else "--export=run")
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
    tile2cu: Path,
    folder: Path,
    workloads: Sequence[str],
    limit: int | None,
    jobs: int,
    exports: bool = True,
) -> list[Candidate]:
    """Replace the headers and these workloads in `folder`, with `limit` candidates each."""
    shutil.copytree(ROOT / "runtime" / "include", folder / "include", dirs_exist_ok=True)
    left_out = shutil.ignore_patterns("__pycache__")
    shutil.copytree(
        ROOT / "runtime" / "python", folder / package.SOURCES, ignore=left_out, dirs_exist_ok=True
    )
    planned = plan(folder, workloads, limit)
    with ThreadPoolExecutor(jobs) as pool:
        done = list(pool.map(lambda each: _translate(tile2cu, folder, each, exports), planned))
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
    """Compile these and the Python package. Each comes back with a library or a failure."""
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
        importable = (
            pool.submit(package.make_importable, folder)
            if (folder / package.SOURCES).is_dir()
            else None
        )
        built = list(pool.map(build_one, candidates))
    if importable:
        importable.result()
    return built

"""The same tile programs through NVIDIA's own compiler, nvcc 13.4 or later with `tileiras`.

They are compiled ahead of time into a subfolder of the translated candidates. That holds object
files and the compiler's own CUDA runtime, so the measuring machine only has to link them.
"""

import re
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from bench.harness.config import Config, configs
from bench.harness.nvcc import build_library
from bench.tile import folder
from bench.tile.folder import Candidate
from bench.tile.programs import FROM_PYTHON, PROGRAMS

NAME = "nvcc-tile"
_FLAGS = ("--enable-tile", "-std=c++20", "-O3", "-gencode=arch=compute_90,code=sm_90")
_RUNTIME = "libcudart_static.a"
_VERSION = "version.txt"
_IGNORED_HINTS = ("stages", "persistent")
_PROMISE = "ct::assume_aligned<16>"
_UNPROMISED: Config = {"assume_aligned": False}
# Added to tile2cu's candidates, which were not chosen to suit this compiler.
_OWN_CHOICES: dict[str, list[Config]] = {
    "matmul": configs(
        "tile_m tile_n tile_k warps cluster",
        (128, 128, 32, 4, 1),
        (128, 128, 64, 8, 1),
        (128, 256, 64, 8, 1),
    ),
    "attention": configs("tile_q tile_k warps", (64, 64, 4), (64, 128, 4), (128, 64, 8)),
}


def _object(home: Path, candidate: Candidate) -> Path:
    return candidate.source(home).with_suffix(".o")


def _compile(nvcc: Path, home: Path, candidate: Candidate) -> Candidate:
    source = PROGRAMS[candidate.workload].source
    if _UNPROMISED.items() <= candidate.config.items():
        candidate.source(home).write_text(source.read_text().replace(_PROMISE, ""))
        source = candidate.source(home)
    command = [str(nvcc), *_FLAGS, "-Xcompiler=-fPIC", "-w", *candidate.macros, "-c"]
    command += [str(source), "-o", str(_object(home, candidate))]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        error = re.search(r"error.*", result.stderr)
        return replace(candidate, failure=error[0] if error else result.stderr)
    return candidate


def _competes(workload: str) -> bool:
    """Return whether the workload is a tuned one for sm_90, written in the base language."""
    program = PROGRAMS[workload]
    is_extended = "<tile2cu/tile.h>" in program.source.read_text()
    is_timed = workload not in FROM_PYTHON and not program.is_field
    return is_timed and program.arch == "sm_90a" and not is_extended


def _own_candidates(workload: str) -> list[Candidate]:
    program = PROGRAMS[workload]
    chosen = [
        program.candidates[0] | choice for choice in _OWN_CHOICES.get(program.source.stem, [])
    ]
    # The promise makes this compiler's products faster, and some of its other kernels slower.
    if not chosen and _PROMISE in program.source.read_text():
        chosen = [config | _UNPROMISED for config in program.candidates]
    return [
        Candidate(workload, index, config, program.macros(config))
        for index, config in enumerate(chosen, start=len(program.candidates))
    ]


def _distinct(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Keep one of those that differ only in hints that this compiler ignores."""
    kept: dict[str, Candidate] = {}
    for candidate in candidates:
        config = {k: v for k, v in candidate.config.items() if k not in _IGNORED_HINTS}
        kept.setdefault(f"{candidate.workload} {config}", replace(candidate, config=config))
    return list(kept.values())


def runtime_of(nvcc: Path) -> Path | None:
    """Return the static CUDA runtime of this compiler's toolkit or Python package."""
    return next(nvcc.resolve().parents[1].glob(f"lib*/{_RUNTIME}"), None)


def compile_all(
    nvcc: Path, parent: Path, workloads: Sequence[str], limit: int | None, jobs: int
) -> list[Candidate]:
    """Replace these workloads. A candidate beyond the base language comes back with a failure."""
    home = parent / NAME
    home.mkdir(parents=True, exist_ok=True)
    runtime = runtime_of(nvcc)
    assert runtime is not None
    shutil.copy(runtime, home)
    release = re.search(r", V(\S+)", subprocess.check_output([nvcc, "--version"], text=True))
    (home / _VERSION).write_text(release[1] if release else "unknown")
    workloads = list(filter(_competes, workloads))
    planned = folder.plan(home, workloads, limit)
    if limit is None:
        planned += [candidate for name in workloads for candidate in _own_candidates(name)]
    with ThreadPoolExecutor(jobs) as pool:
        done = list(pool.map(lambda candidate: _compile(nvcc, home, candidate), _distinct(planned)))
    folder.write_lists(home, workloads, done)
    return done


def version(parent: Path) -> str:
    """Return the release that built the folder's candidates."""
    return (parent / NAME / _VERSION).read_text()


def link(parent: Path, workloads: Sequence[str]) -> list[Candidate]:
    """Return the candidates that were built for these workloads, each with a library."""
    home = parent / NAME
    # The runtime stays private to each library, beside the older one that PyTorch has loaded.
    flags = [
        "-cudart=none",
        f"-L{home.resolve()}",
        "-lcudart_static",
        "-Xlinker=--exclude-libs,ALL",
    ]

    def link_one(candidate: Candidate) -> Candidate:
        library = build_library(_object(home, candidate), flags, [home / _RUNTIME])
        return replace(candidate, library=str(library))

    candidates = folder.read(home, [name for name in workloads if folder.holds(home, name)])
    with ThreadPoolExecutor(folder.CORES) as pool:
        return list(pool.map(link_one, [each for each in candidates if not each.failure]))

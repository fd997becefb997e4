"""The folder of translated candidates, which carries them to a machine without tile2cu.

It holds the runtime headers in `include/`, the sources of the Python package in `python/`, the
peers' packages in `site/`, and for each workload `<index>.cu` and a list.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from bench.harness.config import Config
from bench.harness.nvcc import build_library
from bench.tile import package
from bench.tile.programs import FROM_PYTHON, PROGRAMS

ROOT = Path(__file__).resolve().parents[2]
DEFAULT_FOLDER = ROOT / "build" / "bench"
DEFAULT_TILE2CU = ROOT / "build" / "bin" / "tile2cu"
NVCC_FLAGS = ("-std=c++20", "-gencode=arch=compute_90a,code=sm_90a", "-Xptxas=-warn-spills")
CORES = len(os.sched_getaffinity(0))
PEERS_SITE, PEERS_PACKAGES = "site", ["liger-kernel==0.8.7"]
_INCLUDE = re.compile(r'^\s*#include "(.*?)"', re.MULTILINE)


@dataclass(frozen=True)
class Candidate:
    """One setting of one workload's program."""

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


def _digest(files: Iterable[Path], *words: str) -> str:
    digest = hashlib.sha256(repr(words).encode())
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def _with_includes(source: Path) -> set[Path]:
    found, waiting = set(), [source]
    while waiting:
        file = waiting.pop().resolve()
        if file not in found and file.is_file():
            found.add(file)
            waiting += (file.parent / name for name in _INCLUDE.findall(file.read_text()))
    return found


def _headers(folder: Path) -> list[Path]:
    return sorted(file for file in (folder / "include").rglob("*") if file.is_file())


def _translate(
    tile2cu: Path, tools: str, folder: Path, candidate: Candidate, exports: bool
) -> Candidate:
    """Write the candidate's CUDA, unless `tools`, its sources and its flags are as last time."""
    program, output = PROGRAMS[candidate.workload], candidate.source(folder)
    flags = [str(program.source), "--arch", program.arch, *program.flags(candidate.config)]
    if exports:
        flags += program.exports
    # The output names the headers beside its source by a path from its own place.
    stamp = _digest(sorted(_with_includes(program.source)), tools, str(output.resolve()), *flags)
    stamp_file = output.with_suffix(".stamp")
    if output.is_file() and stamp_file.is_file() and stamp_file.read_text() == stamp:
        return candidate
    stamp_file.unlink(missing_ok=True)
    command = [str(tile2cu), *flags, "-o", str(output)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.stderr:
        print(f"{candidate.workload} {candidate.config}:\n{result.stderr}", file=sys.stderr)
    if result.returncode:
        return replace(candidate, failure=f"tile2cu exited {result.returncode}: {result.stderr}")
    stamp_file.write_text(stamp)
    return candidate


def plan(folder: Path, workloads: Sequence[str], limit: int | None) -> list[Candidate]:
    """Give each workload a subfolder, and return its first `limit` candidates."""
    planned = []
    for name in workloads:
        _list_file(folder, name).parent.mkdir(exist_ok=True)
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
    """Update the headers and these workloads in `folder`, with `limit` candidates each."""
    headers = subprocess.check_output([tile2cu, "--include-dir"], text=True).strip()
    shutil.rmtree(folder / "include", ignore_errors=True)
    shutil.copytree(headers, folder / "include")
    tools = _digest([tile2cu, *_headers(folder)])
    left_out = shutil.ignore_patterns("__pycache__")
    shutil.copytree(
        ROOT / "runtime" / "python", folder / package.SOURCES, ignore=left_out, dirs_exist_ok=True
    )
    planned = plan(folder, workloads, limit)
    with ThreadPoolExecutor(jobs) as pool:
        done = list(
            pool.map(lambda each: _translate(tile2cu, tools, folder, each, exports), planned)
        )
    write_lists(folder, workloads, done)
    return done


def fetch_peers(folder: Path) -> bool:
    """Install the pure-Python packages that some peers need, once. Return whether that worked."""
    site = folder / PEERS_SITE
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    return site.is_dir() or not subprocess.call([*pip, "--target", str(site), *PEERS_PACKAGES])


def holds(folder: Path, workload: str) -> bool:
    """Return whether the folder lists candidates for this workload."""
    return _list_file(folder, workload).is_file()


def read(folder: Path, workloads: Sequence[str]) -> list[Candidate]:
    """Return the candidates of these workloads."""
    candidates = []
    for name in workloads:
        file = _list_file(folder, name)
        if not file.is_file():
            sys.exit(f"{name} is not in {folder}: run `python3 -m bench.translate` first")
        candidates += [Candidate(**fields) for fields in json.loads(file.read_text())]
    return candidates


def build(folder: Path, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Compile these, and the Python package if its launches are to be timed.

    Each comes back with a library or a failure.
    """
    include, headers = folder.resolve() / "include", _headers(folder)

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
        needs_package = any(each.workload in FROM_PYTHON for each in candidates)
        importable = pool.submit(package.make_importable, folder) if needs_package else None
        built = list(pool.map(build_one, candidates))
    if importable:
        importable.result()
    return built

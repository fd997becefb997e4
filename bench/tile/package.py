"""Builds tile2cu's Python package from the sources that travel with the candidates."""

import hashlib
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.harness.nvcc import CACHE

SOURCES = "python"


def _build(sources: Path, site: Path) -> None:
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        settings = ["-DCMAKE_BUILD_TYPE=Release", f"-DPython_EXECUTABLE={sys.executable}"]
        for arguments in (
            ["-S", str(sources), "-B", scratch, *settings],
            ["--build", scratch, "--parallel"],
            ["--install", scratch, "--prefix", f"{scratch}/site/tile2cu"],
        ):
            command = ["cmake", *arguments]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            if result.returncode:
                sys.exit(
                    f"the Python package needs CMake and nanobind:\n{result.stdout}{result.stderr}"
                )
        Path(scratch, "site").replace(site)


def make_importable(folder: Path) -> None:
    """Put the folder's package first on the path of this process and of those that it spawns."""
    sources = folder / SOURCES
    digest = hashlib.sha256(sys.version.encode())
    for file in sorted([*sources.rglob("*.*"), *folder.glob("include/*/*/library_format.h")]):
        digest.update(file.read_bytes())
    site = CACHE / f"python-{digest.hexdigest()[:16]}"
    if not site.exists():
        _build(sources, site)
    sys.path.insert(0, str(site))

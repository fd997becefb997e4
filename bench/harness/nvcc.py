"""Shared libraries built with nvcc, kept in the user's cache."""

import hashlib
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

CACHE = Path.home() / ".cache" / "tile2cu-bench"
LIMIT_S = 150


@cache
def _version() -> bytes:
    return subprocess.check_output(["nvcc", "--version"])


def build_library(source: Path, flags: Sequence[str], headers: Sequence[Path] = ()) -> Path:
    """Compile `source`, unless it and `headers` are as last time, and return the library."""
    command = ["nvcc", "-O3", "-shared", "-Xcompiler=-fPIC", *flags]
    digest = hashlib.sha256(_version() + repr(command).encode())
    for file in (source, *headers):
        digest.update(file.read_bytes())
    library = CACHE / f"{digest.hexdigest()[:16]}.so"
    if not library.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            unfinished = Path(folder, library.name)
            command += [str(source), "-o", str(unfinished)]
            result = subprocess.run(
                ["timeout", str(LIMIT_S), *command], capture_output=True, text=True, check=False
            )
            if result.returncode:
                raise RuntimeError(
                    f"nvcc exited {result.returncode}: {result.stderr}{result.stdout}"
                )
            if messages := (result.stderr + result.stdout).strip():
                print(f"{source}: {messages}", file=sys.stderr)
            unfinished.replace(library)
    return library

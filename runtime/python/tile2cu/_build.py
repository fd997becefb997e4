"""Builds a source file into a library, which is kept until something that it was made of changes.

An entry of the cache is `<key>.json`, which lists those files and names the library.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

from tile2cu._errors import BuildError

_CACHE_VERSION = 1
_TOOL_VARIABLES = ("CUDA_HOME", "CUDA_PATH", "CUDACXX", "CXX", "PATH")


def find_compiler() -> Path:
    """Return the program that TILE2CU names, else the package's own, else the one on PATH."""
    if named := os.environ.get("TILE2CU"):
        if found := shutil.which(named):
            return Path(found).resolve()
        raise BuildError(f"cannot find {named!r}, which TILE2CU names")
    if found := shutil.which(Path(__file__).parent / "bin" / "tile2cu") or shutil.which("tile2cu"):
        return Path(found).resolve()
    raise BuildError(
        "this package was built without the compiler, and tile2cu is not on PATH; "
        "install it, set TILE2CU to it, or load a library that was built elsewhere"
    )


def _cache_folder() -> Path:
    if chosen := os.environ.get("TILE2CU_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tile2cu")


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


def _stamps(files: Iterable[str]) -> dict[str, list[int]]:
    """The time of the last change, unlike that of the last write, cannot be set back."""
    states = {file: os.stat(file) for file in files}
    return {file: [state.st_ctime_ns, state.st_size] for file, state in states.items()}


def _read_rule(rule: str) -> list[str]:
    """Return the prerequisites of tile2cu's Make rule, which has one a line."""
    lines = (line.removeprefix("  ") for line in rule.removesuffix("\n").split(" \\\n")[1:])
    return [re.sub(r"\\([ #])|\$(\$)", r"\1\2", line) for line in lines]


def _current_library(entry: Path) -> Path | None:
    try:
        recorded = json.loads(entry.read_text())
        library = entry.with_name(recorded["library"])
        is_current = _stamps(recorded["files"]) == recorded["files"] and library.is_file()
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return library if is_current else None


def build(source: Path, options: Sequence[str]) -> Path:
    """Return a library that is up to date. Processes may build the same one at the same time."""
    compiler = str(find_compiler())
    command = [compiler, "build", str(source.resolve()), "--shared", *options]
    key = _digest([_CACHE_VERSION, command, os.getcwd(), [*map(os.getenv, _TOOL_VARIABLES)]])
    folder = _cache_folder()
    entry = folder / f"{key}.json"
    if library := _current_library(entry):
        return library

    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        built, rule, listed = (Path(scratch, name) for name in ("built.so", "rule", "entry"))
        started = time.time_ns()
        command += ["-o", str(built), "-MF", str(rule)]
        result = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )
        messages = (result.stderr + result.stdout).strip()
        if result.returncode:
            raise BuildError(f"cannot build {source}:\n{messages}")
        if messages:
            warnings.warn(messages, stacklevel=3)
        # Options name files too, such as that of --tuning.
        named = (option.rpartition("=")[2] for option in options)
        files = _stamps(
            [compiler, *_read_rule(os.fsdecode(rule.read_bytes())), *filter(os.path.isfile, named)]
        )
        library = built.replace(folder / f"{source.stem}-{_digest([key, files, started])}.so")
        # A file that changed during the build may have been read before it did.
        if all(changed < started for changed, _ in files.values()):
            listed.write_text(json.dumps({"library": library.name, "files": files}))
            listed.replace(entry)
    return library

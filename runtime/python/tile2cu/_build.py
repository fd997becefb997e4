"""Builds a source file into a library, which is kept until any of its inputs changes."""

import os
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

from tile2cu._cache import Built, Cache, digest
from tile2cu._errors import BuildError
from tile2cu._inputs import Observer, stamp, variables

_CACHE_VERSION = 2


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


def _compile(source: Path, command: list[str], cache: Cache, key: str) -> Built:
    # GCC would end the name of its report at a space.
    parent = "/tmp" if " " in tempfile.gettempdir() else None
    with tempfile.TemporaryDirectory(prefix="tile2cu-", dir=parent) as scratch:
        library, observer = Path(scratch, f"{source.stem}.so"), Observer(Path(scratch), command)
        result = subprocess.run(
            [*command, "-o", str(library), *observer.options],
            env=observer.environment,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        messages = (result.stderr + result.stdout).strip()
        if result.returncode:
            raise BuildError(f"cannot build {source}:\n{messages}")
        return cache.add(key, Built(library, messages), observer.stamps())


def build(source: Path, options: Sequence[str]) -> Path:
    """Return a library that is up to date. Processes may build the same one at the same time."""
    compiler = str(find_compiler())
    command = [compiler, "build", str(source.resolve()), "--shared", *options]
    key = digest([_CACHE_VERSION, command, stamp(compiler), os.getcwd(), variables()])
    cache = Cache()
    built = cache.find(key) or _compile(source, command, cache, key)
    if built.messages:
        warnings.warn(built.messages, stacklevel=3)
    return built.library

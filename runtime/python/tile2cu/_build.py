"""Runs the compiler."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tile2cu._errors import BuildError


class Answer(NamedTuple):
    output: str
    warnings: str


def find_compiler() -> Path:
    """Return the program that TILE2CU names, else the package's own, else the one on PATH."""
    if named := os.environ.get("TILE2CU"):
        if found := shutil.which(named):
            return Path(found).resolve()
        raise BuildError(f"cannot find {named!r}, which TILE2CU names")
    if found := shutil.which(Path(__file__).parent / "bin" / "tile2cu"):
        return Path(found)
    for folder in os.get_exec_path():
        # The package's own command only leads back here.
        if (found := shutil.which("tile2cu", path=folder)) and not _is_own_command(Path(found)):
            return Path(found).resolve()
    raise BuildError(
        "this package was built without the compiler, and tile2cu is not on PATH; "
        "install it, set TILE2CU to it, or load a library that was built elsewhere"
    )


def _is_own_command(program: Path) -> bool:
    with program.open("rb") as file:
        return b"tile2cu.__main__" in file.read(4096)


def run_compiler(command: str, source: Path, options: Sequence[str]) -> Answer:
    words = [str(find_compiler()), command, str(source), *options]
    result = subprocess.run(words, capture_output=True, check=False)
    messages = result.stderr.decode(errors="replace").strip()
    if result.returncode:
        raise BuildError(f"cannot build {source}:\n{messages}")
    return Answer(os.fsdecode(result.stdout), messages)

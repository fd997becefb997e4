"""The folder of built libraries. Several processes may use it at once, and it may hold other files.

An entry, `<key>.json`, names a library and lists what that was made of. Each use touches both.
"""

import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tile2cu._errors import BuildError
from tile2cu._inputs import Stamp, stamp

_DEFAULT_MEGABYTES = 1024
_ABANDONED_SECONDS = 3600
_ENTRY = re.compile(r"[0-9a-f]{24}\.json")
_LIBRARY = re.compile(r".*-[0-9a-f]{24}\.so", re.DOTALL)
_PARTIAL = re.compile(r"\.tile2cu-[0-9a-f]{24}\.partial")
_ENTRY_START = '{"library": '


class Built(NamedTuple):
    library: Path
    messages: str
    """The compiler's warnings."""


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


def _unique() -> str:
    return os.urandom(12).hex()


def _is_own(file: Path) -> bool:
    if _PARTIAL.fullmatch(file.name):
        return file.stat().st_mtime < time.time() - _ABANDONED_SECONDS
    if not _ENTRY.fullmatch(file.name):
        return bool(_LIBRARY.fullmatch(file.name))
    with file.open("rb") as opened:
        return opened.read(len(_ENTRY_START)) == _ENTRY_START.encode()


class Cache:
    def __init__(self) -> None:
        chosen = os.environ.get("TILE2CU_CACHE")
        usual = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
        self.folder = (Path(chosen) if chosen else Path(usual, "tile2cu").expanduser()).absolute()
        megabytes = os.environ.get("TILE2CU_CACHE_MB") or str(_DEFAULT_MEGABYTES)
        if not megabytes.isdecimal():
            raise BuildError(f"TILE2CU_CACHE_MB must be a whole number, not {megabytes!r}")
        self._limit = int(megabytes) << 20

    def find(self, key: str) -> Built | None:
        """Return the key's library, if nothing that it was made of has changed."""
        entry = self.folder / f"{key}.json"
        try:
            recorded = json.loads(entry.read_text())
            built = Built(entry.with_name(recorded["library"]), recorded["messages"])
            is_current = all(stamp(path) == was for path, was in recorded["files"].items())
        except (OSError, ValueError, KeyError, TypeError):
            return None
        if not is_current or not built.library.is_file():
            return None
        # This counts as a change. The library's time of writing must stay, and may be read-only.
        with suppress(OSError):
            os.utime(built.library, ns=(time.time_ns(), built.library.stat().st_mtime_ns))
            os.utime(entry)
        return built

    def add(self, key: str, built: Built, stamps: dict[str, Stamp] | None) -> Built:
        """Take in a library. Without stamps it is never found again."""
        self.folder.mkdir(parents=True, exist_ok=True)
        entry = self.folder / f"{key}.json"
        # The name is new, since the system would answer one that it has opened with the old code.
        library = self.folder / f"{built.library.stem[:100]}-{_unique()}.so"
        partial = self.folder / f".tile2cu-{_unique()}.partial"
        shutil.copy(built.library, partial)
        partial.replace(library)
        if stamps is not None:
            recorded = {"library": library.name, "messages": built.messages, "files": stamps}
            partial.write_text(json.dumps(recorded))
            partial.replace(entry)
        self._trim(kept=(library, entry))
        return Built(library, built.messages)

    def _own_files(self) -> Iterator[tuple[int, int, Path]]:
        """Yield the time of last use, the size and the path of each."""
        for file in self.folder.iterdir():
            with suppress(OSError):
                if _is_own(file):
                    state = file.stat()
                    yield state.st_ctime_ns, state.st_size, file

    def _trim(self, kept: tuple[Path, ...]) -> None:
        """A process that has loaded a library keeps its code."""
        files = sorted(self._own_files())
        excess = sum(size for _, size, _ in files) - self._limit
        for _, size, file in files:
            if excess > 0 and file not in kept:
                excess -= size
                with suppress(OSError):
                    file.unlink()

"""The tuning file, as docs/tuning.md describes it. Several processes may add to it at once."""

import fcntl
import json
import os
import tempfile
from pathlib import Path
from typing import Any

from tile2cu._errors import Error

_FORMAT, _VERSION = "tile2cu-tuning", 2

Search = dict[str, Any]


def _subject(search: Search) -> tuple[Any, ...]:
    return search.get("arch"), search.get("function") or "", search.get("sizes") or {}


class Results:
    def __init__(self, path: Path, source: str) -> None:
        self._path, self._source = path, source

    def _read(self) -> list[Search]:
        try:
            file = json.loads(self._path.read_bytes())
            source = file.pop("source")
            if file.pop("format") == _FORMAT and source == self._source:
                # A file of version 1 is one search.
                searches = {1: [file], _VERSION: file.get("searches")}[file.pop("version")]
                return [dict(search) for search in searches]
        except FileNotFoundError:
            return []
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        raise Error(f"{self._path} is no tuning file of {self._source}; remove it, or name another")

    def best_of(self, search: Search) -> dict[str, Any] | None:
        """Return the winner of an earlier search that was the same in all that this one has."""
        return next(
            (old.get("best") for old in self._read() if search.items() <= old.items()), None
        )

    def add(self, search: Search) -> None:
        """It takes the place of one for the same architecture, function and sizes."""
        path = self._path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = os.open(path.parent, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            others = [old for old in self._read() if _subject(old) != _subject(search)]
            head = {"format": _FORMAT, "version": _VERSION, "source": self._source}
            with tempfile.TemporaryDirectory(prefix=".tile2cu-", dir=path.parent) as scratch:
                partial = Path(scratch, path.name)
                partial.write_text(
                    json.dumps(head | {"searches": [*others, search]}, indent=1) + "\n"
                )
                partial.replace(path)
        finally:
            os.close(lock)

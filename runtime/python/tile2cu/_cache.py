"""The folder in which the compiler keeps what it has built."""

import hashlib
import json
import os
from pathlib import Path


def cache_folder() -> Path:
    chosen = os.environ.get("TILE2CU_CACHE")
    usual = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return (Path(chosen) if chosen else Path(usual, "tile2cu").expanduser()).absolute()


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]

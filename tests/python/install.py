"""install.py FOLDER: builds a wheel without the compiler from a git URL, and installs it there."""

import shutil
import sys
import tempfile
from pathlib import Path

from tests.cmake.support import HIDING, commit_checkout, run

PARTS = ("pyproject.toml", "CMakeLists.txt", "cmake", "runtime", "docs/python.md")
SETTINGS = ("cmake.define.TILE2CU_WHEEL_COMPILER=OFF", "cmake.build-type=None")

site = Path(sys.argv[1])
shutil.rmtree(site, ignore_errors=True)
with tempfile.TemporaryDirectory() as folder:
    url = commit_checkout(Path(folder, "repository"), *PARTS)
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    settings = [f"--config-settings={setting}" for setting in SETTINGS]
    run(*HIDING, *pip, "wheel", "--no-build-isolation", *settings, f"git+{url}", cwd=folder)
    [wheel] = Path(folder).glob("tile2cu-*.whl")
    run(*pip, "install", "--no-index", "--target", site, wheel)

"""expect_current.py TILE2CU EXAMPLE [ARCH]: the checked-in translation must be today's."""

import difflib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

tile2cu, example, arch = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]
checked_in = example.with_suffix(".".join(["", *arch, "generated", "cu"]))

# Translating a copy also shows that the output does not depend on where the checkout is.
with tempfile.TemporaryDirectory() as folder:
    for file in (example, *example.parent.glob("*.h")):
        shutil.copy(file, folder)
    options = ["-o", checked_in.name, *(f"--arch={name}" for name in arch)]
    subprocess.run([tile2cu, example.name, *options], cwd=folder, check=True)
    fresh = Path(folder, checked_in.name).read_text()

old = checked_in.read_text() if checked_in.exists() else ""
sys.stdout.writelines(difflib.unified_diff(old.splitlines(True), fresh.splitlines(True)))
assert fresh == old, "out of date: run `cmake --build build --target refresh_examples`"

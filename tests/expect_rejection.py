"""expect_rejection.py TILE2CU PROGRAM: every mode must refuse the program at its marked line."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

tile2cu, program = sys.argv[1], Path(sys.argv[2])
lines = program.read_text().splitlines()
[marked] = [number for number, line in enumerate(lines, 1) if "// error expected" in line]
diagnostic = re.compile(rf"{re.escape(program.name)}:{marked}:\d+: (error|note): ")

for mode in ("gpu", "emulator", "reference"):
    with tempfile.TemporaryDirectory() as folder:
        command = [tile2cu, program, "--on", mode, "-o", Path(folder, "out.cu")]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        print(f"--on {mode}\n{result.stderr}")
        assert result.returncode == 1, f"exit status {result.returncode}"
        assert diagnostic.search(result.stderr), f"no diagnostic at line {marked}"
        assert not list(Path(folder).iterdir()), "a file was written"

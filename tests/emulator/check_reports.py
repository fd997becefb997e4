"""Runs a program with each name in its marks. It must report the marked lines and exit with 1.

Usage: check_reports.py SOURCE PROGRAM

// NAME: TEXT   run with NAME, an error or a note at this line contains the text
"""

import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

source, program = Path(sys.argv[1]), sys.argv[2]
wanted = defaultdict(list)
for number, line in enumerate(source.read_text().splitlines(), start=1):
    for name, text in re.findall(r"  // (\w+): (.+?)(?=  //|$)", line):
        wanted[name].append(rf"{source.name}:{number}: (error|note): .*{text}")

assert wanted
for name, patterns in wanted.items():
    result = subprocess.run(
        [program, name], capture_output=True, text=True, timeout=60, check=False
    )
    assert result.returncode == 1, (name, result)
    for pattern in patterns:
        assert re.search(pattern, result.stderr), f"{name}: no {pattern} in\n{result.stderr}"

"""Each marked line gets its one error, and no other line gets any.

Usage: expect_messages.py SOURCE COMPILER [FLAG...]
"""

import re
import subprocess
import sys
from pathlib import Path


def main():
    source = Path(sys.argv[1])
    command = [
        *sys.argv[2:],
        "-std=c++20",
        "-fsyntax-only",
        "-w",
        "-ferror-limit=0",
        "-fno-caret-diagnostics",
        "-x",
        "c++",
        source,
    ]
    marks = "error|strict" if "-DTILE2CU_STRICT" in command else "error"
    lines = enumerate(source.read_text().splitlines(), start=1)
    wanted = {
        number: found[1]
        for number, line in lines
        if (found := re.search(rf"// (?:{marks}): (.*)", line))
    }

    output = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    # An error's notes end at the program's own line.
    errors = re.findall(
        rf"error: ([^\n]*)(?:(?!error: ).)*{source.name}:(\d+):\d+: note", output, flags=re.DOTALL
    )
    assert wanted and len(errors) == output.count(": error: "), output
    assert sorted(int(number) for _, number in errors) == sorted(wanted), output
    for message, number in errors:
        assert wanted[int(number)] in message, f"line {number}: {message}"


if __name__ == "__main__":
    main()

"""Lowers one file of many kernels, and holds the outcome against the marks in its comments.

// flags: FLAGS     more arguments for tile2cu
// error: TEXT      an error at this line contains the text; no other line may have an error
// warning: TEXT    so for a warning; a file with this mark goes through all passes
// note: TEXT       a note at this line contains the text
// has: PATTERN     the IR of the next kernel matches the regular expression
// lacks: PATTERN   it does not
"""

import re
import subprocess
import sys
from pathlib import Path


def marks(source, kind):
    for found in re.finditer(rf"// ({kind}): (.*)", source):
        yield found[1], found[2], source.count("\n", 0, found.start()) + 1, source[found.end() :]


def diagnostic_faults(path, source, output):
    reported = re.findall(rf"{re.escape(path.name)}:(\d+):\d+: (error|warning|note): (.*)", output)
    for kind, text, line, _ in marks(source, "error|warning|note"):
        if not any(
            (int(at), level) == (line, kind) and text in message for at, level, message in reported
        ):
            yield f"line {line}: no {kind} with '{text}'"
    expected = {(kind, line) for kind, _, line, _ in marks(source, "error|warning")}
    levels = {"error"} | {kind for kind, _ in expected}
    for at, level, message in reported:
        if level in levels and (level, int(at)) not in expected:
            yield f"line {at}: unexpected {level}: {message}"


def form_faults(source, output):
    kernels = {
        found[1]: found[0]
        for found in re.finditer(r"^kernel (\w+).*?^}", output, re.MULTILINE | re.DOTALL)
    }
    for kind, pattern, line, rest in marks(source, "has|lacks"):
        name = re.search(r"__tile_global__ void (\w+)", rest)[1]
        if bool(re.search(pattern, kernels[name])) != (kind == "has"):
            yield f"line {line}: '{kind}: {pattern}' fails on\n{kernels[name]}"


def main():
    compiler, path = sys.argv[1], Path(sys.argv[2])
    source = path.read_text()
    flags = [flag for _, text, _, _ in marks(source, "flags") for flag in text.split()]
    stage = "last-bounds" if "// warning: " in source else "frontend"
    result = subprocess.run(
        [compiler, path, f"--dump-ir={stage}", *flags], capture_output=True, text=True, check=False
    )
    output = result.stdout + result.stderr
    faults = list(diagnostic_faults(path, source, output))
    if result.returncode != (1 if "// error: " in source else 0):
        faults.append(f"exit status {result.returncode}:\n{result.stderr}")
    else:
        faults += form_faults(source, output)
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()

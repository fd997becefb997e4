"""Each kernel's fast variant must hold the text of its `// has:` lines, and none of `// lacks:`."""

import re
import subprocess
import sys
from pathlib import Path

tile2cu, source = sys.argv[1:]
options = " ".join(re.findall(r"^// options: (.*)", Path(source).read_text(), re.MULTILINE)).split()
result = subprocess.run([tile2cu, source, *options], capture_output=True, text=True, check=True)
assert not re.sub(r"tile2cu: note: .*\n", "", result.stderr), result.stderr


def first_variant(name):
    """Return its summary and code on one line, without the quoted source."""
    start = result.stdout.index(f"namespace {name}_kernels {{")
    text = result.stdout[start : result.stdout.index("\n}\n", start)]
    text = re.sub(r"\n *// \d+: .*", "", text).replace("\n// ", " ")
    return " ".join(text.split()).replace("( ", "(").replace("( ", "(")


marked = re.findall(
    r"((?:// (?:has|lacks): .*\n)+)(?:\[\[.*\n)?__tile_global__ void (\w+)",
    Path(source).read_text(),
)
assert len(marked) == Path(source).read_text().count("__tile_global__")
wrong = [
    f"{name} {'lacks' if verb == 'has' else 'has'} `{part}`"
    for marks, name in marked
    for verb, parts in re.findall(r"// (has|lacks): (.*)", marks)
    for part in parts.split(" | ")
    if (part in first_variant(name)) != (verb == "has")
]
assert not wrong, "\n".join(wrong)

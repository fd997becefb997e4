"""Fast variants for Blackwell assemble with no spill, advisory or call of the driver."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.tile.programs import PROGRAMS
from tests.emulated import ROOT

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tile2cu")
parser.add_argument("nvcc")
parser.add_argument("subjects", nargs="+", help="programs, or the names of workloads")
parser.add_argument("--arch", default="sm_100f,sm_103a,sm_120f,sm_121a")
options = parser.parse_args()


def problems_of(subject, arch, folder):
    source, macros = subject, []
    if subject in PROGRAMS:
        program = PROGRAMS[subject]
        source, macros = program.source, program.macros(program.candidates[0])
    output, cubin = folder / "out.cu", folder / "out.cubin"
    translate = [options.tile2cu, source, *macros, "--arch", arch, "-o", output]
    translated = subprocess.run(translate, check=False, capture_output=True, text=True)
    if translated.returncode:
        yield f"is refused:\n{translated.stderr}"
        return
    code = f"-gencode=arch={arch.replace('sm', 'compute')},code={arch}"
    command = [options.nvcc, "-std=c++20", code, f"-I{ROOT}/runtime/include", *macros, "-cubin"]
    command += ["-Werror=all-warnings", "-Xptxas=-v", output, "-o", cubin]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        yield done.stderr
        return
    yield from re.findall(r".*(?:Advisory|Performance Loss).*", done.stderr)
    for name, spilled in re.findall(
        r"properties for (\w+)\n.* (\d+) bytes spill stores", done.stderr
    ):
        if "_fast" in name and "ILb0E" not in name and int(spilled):
            yield f"spills {spilled} bytes"
    if b"__cuda_syscall" in cubin.read_bytes():
        yield "calls the driver"
    if arch.startswith("sm_10") and "tensor_mma<" not in output.read_text():
        yield "has no product in tensor memory"


failed = False
with tempfile.TemporaryDirectory() as scratch:
    for subject in options.subjects:
        for arch in options.arch.split(","):
            problems = list(problems_of(subject, arch, Path(scratch)))
            print(subject, arch, "; ".join(problems) or "is clean", flush=True)
            failed |= bool(problems)
sys.exit(failed)

"""nvcc must compile generated code with no warning, serialised wgmma or fast variant's spill."""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

from bench.tile import folder

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("nvcc")
subject = parser.add_mutually_exclusive_group(required=True)
subject.add_argument("--source", help="a generated file")
subject.add_argument("--program", nargs=2, metavar=("TILE2CU", "FILE"), help="a test program")
subject.add_argument("--workload", nargs=2, metavar=("TILE2CU", "NAME"), help="its first candidate")
options = parser.parse_args()

with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    if options.source:
        arguments = [options.source]
    elif options.program:
        arguments = [scratch / "out.cu", f"-I{folder.ROOT}/tests/acceptance"]
        subprocess.run([*options.program, "-o", *arguments], check=True)
    else:
        tile2cu, workload = options.workload
        [candidate] = folder.translate(
            Path(tile2cu), scratch, [workload], limit=1, jobs=1, exports=False
        )
        assert not candidate.failure
        arguments = [candidate.source(scratch), *candidate.macros, "-cubin"]
    flags = [flag for flag in folder.NVCC_FLAGS if "spills" not in flag]
    command = [options.nvcc, *flags, f"-I{folder.ROOT}/runtime/include", *arguments]
    command += ["-Werror=all-warnings", "-Xcompiler=-Wall,-Werror", "-Xptxas=-v"]
    command += ["-o", scratch / "out.o"] + ([] if options.workload else ["-c"])
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

print(result.stdout)
assert result.returncode == 0
assert "Potential Performance Loss" not in result.stdout
spills = re.findall(r"properties for (\w+)\n.* (\d+) bytes spill stores", result.stdout)
assert spills, "ptxas compiled no kernel"
FOR_UNALIGNED_ARRAYS = re.compile("_general|_unaligned|ILb0E")
assert not [name for name, size in spills if size != "0" and not FOR_UNALIGNED_ARRAYS.search(name)]

"""A large product must compile for each target that no test runs, within its shared memory."""

import re
import subprocess
import sys
import tempfile

LIMITS_KIB = {"86": 99, "89": 99, "100": 227, "120": 99}

tile2cu, nvcc, root = sys.argv[1:]
with tempfile.TemporaryDirectory() as folder:
    targets = ",".join(f"sm_{number}" for number in LIMITS_KIB)
    output = f"{folder}/out.cu"
    subprocess.run(
        [tile2cu, f"{root}/examples/matmul.cu", "--arch", targets, "-o", output], check=True
    )
    with open(output) as file:
        text = file.read().replace("\n// ", " ")
    codes = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in LIMITS_KIB]
    flags = ["-std=c++20", f"-I{root}/runtime/include", "-Werror=all-warnings", "-fatbin"]
    subprocess.run([nvcc, *flags, *codes, output, "-o", f"{folder}/out"], check=True)

for number, limit in LIMITS_KIB.items():
    variants = re.findall(rf"Schedule for sm_{number}: (.*?(\d+) KiB of shared memory)", text)
    fast = variants[0]
    assert "mma.sync" in fast[0]
    assert re.search(r"[2-9] (TMA|cp\.async) stages", fast[0]), fast[0]
    assert max(int(kib) for _, kib in variants) <= limit

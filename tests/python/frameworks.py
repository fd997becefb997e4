"""frameworks.cu: on the GPU if there is one, else on the reference, which builds fastest."""

import functools
from pathlib import Path

import tile2cu
from tile2cu import _gpu

SOURCE = Path(__file__).with_name("frameworks.cu")
ON = "gpu" if _gpu.architectures() else "reference"
DEVICE = "cuda" if ON == "gpu" else "cpu"


@functools.cache
def kernels():
    return tile2cu.load(SOURCE, on=ON)

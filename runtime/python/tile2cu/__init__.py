"""Call tile kernels on PyTorch, JAX, CuPy and NumPy arrays.

kernels = tile2cu.load("saxpy.cu")
kernels.saxpy(tile2cu.blocks(n, 1024), 2.0, x, y, n)
"""

from tile2cu._arguments import Address, Strided, blocks
from tile2cu._errors import BuildError, EmulatorFault, Error, LaunchError, LoadError
from tile2cu._library import Library, load
from tile2cu._native import Kernel
from tile2cu._tuning.tuned import Tuned, tune

__all__ = [
    "Address",
    "BuildError",
    "EmulatorFault",
    "Error",
    "Kernel",
    "LaunchError",
    "Library",
    "LoadError",
    "Strided",
    "Tuned",
    "blocks",
    "load",
    "tune",
]

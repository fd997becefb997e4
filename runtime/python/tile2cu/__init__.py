"""Call tile kernels on PyTorch, CuPy and NumPy arrays.

kernels = tile2cu.load("saxpy.cu")
kernels.saxpy(tile2cu.blocks(n, 1024), 2.0, x, y, n)
"""

from tile2cu._arguments import Address, Strided, blocks
from tile2cu._errors import BuildError, EmulatorFault, Error, LaunchError, LoadError
from tile2cu._library import Library, load
from tile2cu._native import Kernel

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
    "blocks",
    "load",
]

"""Kernels as users write them: `NAME.cu` is a tile program, and `NAME.py` its problem and peers."""

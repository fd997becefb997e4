"""A matrix product in double precision."""

import torch

from bench.field.products.sgemm import product
from bench.harness.case import Case


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    return product(device, 1536, torch.float64, tolerance=1e-13, unit="fp64")

"""A sparse matrix with power-law rows times a vector."""

import torch
from torch import Tensor

from bench.harness.case import Case


def power_law(m: int, least: int, longest: int, band: int, device: str) -> Tensor:
    """Return a square CSR matrix. Row lengths have a Pareto tail; columns are near the diagonal."""
    lengths = (least * torch.rand(m, device=device) ** -0.7).clamp(max=longest).long()
    lengths[torch.rand(m, device=device) < 0.02] = 0
    rows = torch.repeat_interleave(lengths)
    columns = (rows + torch.randint_like(rows, -band, band)) % m
    cells = torch.unique(rows * m + columns)
    offsets = torch.searchsorted(cells, torch.arange(m + 1, device=device) * m)
    values = torch.randn(len(cells), device=device)
    return torch.sparse_csr_tensor(offsets.int(), (cells % m).int(), values, (m, m))


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    m, band = (1_500_000, 16384) if device == "cuda" else (1500, 700)
    a = power_law(m, 6 if device == "cuda" else 2, 20000, band, device)
    offsets, columns, values = a.crow_indices(), a.col_indices(), a.values()
    x, y = torch.randn(m, device=device), torch.empty(m, device=device)
    first_rows = offsets.new_empty(len(values) // 1024 + 2)

    def by_cusparse() -> Tensor:
        return torch.addmv(y, a, x, beta=0, out=y)

    return Case(
        arguments=[offsets, columns, values, x, y, first_rows, m, len(values)],
        outputs=[y],
        expected=[a.double() @ x.double()],
        tolerance=1e-5,
        least_bytes=8 * len(values) + 12 * m,
        peers={"cusparse/0": lambda: a @ x, "cusparse/1": by_cusparse},
    )

"""Adding 262144 rows of 256 floats into a table, in which some entries are popular."""

from pathlib import Path

import torch
from torch import Tensor

from bench.harness.case import Case
from bench.peers.cuda import launch

PEER = Path(__file__).with_suffix(".peer.cu")


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    n, width, entries = (1 << 18, 256, 16384) if device == "cuda" else (21, 260, 9)
    rows = torch.randn(n, width, device=device)
    indices = (torch.rand(n, device=device) ** 2 * entries).int()
    table = rows.new_empty(entries, width)

    def by_hand() -> Tensor:
        launch(PEER, "peer", (n // 4,), (256,), rows, indices, table.zero_())
        return table

    return Case(
        arguments=[rows, indices, table, n, width, entries],
        outputs=[table],
        expected=[torch.zeros_like(table).index_add_(0, indices, rows)],
        tolerance=1e-5,
        least_bytes=rows.nbytes + table.nbytes,
        peers={"torch": lambda: table.zero_().index_add_(0, indices, rows), "cuda": by_hand},
    )

"""The 16 best matches of each of 16384 descriptors among 32768."""

from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor

from bench.harness.case import Case


@triton.jit
def search(
    queries: tl.tensor,
    points: tl.tensor,
    scores: tl.tensor,
    indices: tl.tensor,
    n: tl.tensor,
    BM: tl.constexpr,
    BN: tl.constexpr,
) -> None:
    """Keep the best so far, and insert only while some product beats the worst of them."""
    rows, d = tl.program_id(0) * BM + tl.arange(0, BM), tl.arange(0, 128)
    slot, column = tl.arange(0, 16)[None, :], tl.arange(0, BN)
    own = tl.load(queries + rows[:, None] * 128 + d[None, :])
    best = tl.full((BM, 16), -float("inf"), tl.float32)
    where = tl.zeros((BM, 16), tl.int32)
    worst = tl.full((BM,), -float("inf"), tl.float32)
    for first in range(0, n, BN):
        products = tl.dot(own, tl.load(points + (first + column)[None, :] * 128 + d[:, None]))
        top = tl.max(products, 1)
        while tl.max((top > worst).to(tl.int32)) > 0:
            at = tl.min(tl.where(products == top[:, None], column[None, :], BN), 1)
            free = tl.min(tl.where(best == worst[:, None], slot, 16), 1)
            enters = (slot == free[:, None]) & (top > worst)[:, None]
            best = tl.where(enters, top[:, None], best)
            where = tl.where(enters, (first + at)[:, None], where)
            worst = tl.min(best, 1)
            products = tl.where(column[None, :] == at[:, None], -float("inf"), products)
            top = tl.max(products, 1)
    for rank in range(16):
        top = tl.max(best, 1)
        chosen = slot == tl.min(tl.where(best == top[:, None], slot, 16), 1)[:, None]
        tl.store(scores + rows * 16 + rank, top)
        tl.store(indices + rows * 16 + rank, tl.sum(tl.where(chosen, where, 0), 1))
        best = tl.where(chosen, -float("inf"), best)


def in_parts(queries: Tensor, points: Tensor) -> list[Tensor]:
    """Return the scores and indices by a library product and a selection."""
    if queries.is_cuda:
        product = partial(torch.mm, mat2=points.T, out_dtype=torch.float32)
        found = [product(part).topk(16) for part in queries.split(4096)]
    else:
        found = [(queries.float() @ points.float().T).topk(16)]
    return [torch.cat(parts) for parts in zip(*found, strict=True)]


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    m, n = (16384, 32768) if device == "cuda" else (70, 300)
    queries, points = (torch.randn(count, 128, device=device).half() for count in (m, n))
    scores = torch.empty(m, 16, device=device)
    indices = torch.empty(m, 16, device=device, dtype=torch.int32)

    def by_triton(rows: int, columns: int) -> tuple[Tensor, Tensor]:
        search[(m // rows,)](queries, points, scores, indices, n, rows, columns, num_warps=4)
        return scores, indices

    return Case(
        arguments=[queries, points, scores, indices, m, n],
        outputs=[scores, indices],
        expected=in_parts(queries, points),
        tolerance=2e-2,  # near ties may change places
        least_bytes=queries.nbytes + points.nbytes,
        operations=2 * m * n * 128,
        unit="bf16",
        peers={"torch": lambda: in_parts(queries, points)}
        | {f"triton/{columns}": partial(by_triton, 64, columns) for columns in (64, 128)},
    )

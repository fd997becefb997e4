"""The two steps of k-means on f32 points, both to f32 accuracy."""

from collections.abc import Sequence
from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor

from bench.harness.case import (
    DEVICE,
    Case,
    new_output,
    normal,
    relative_error,
    tuned,
)
from bench.harness.config import configs
from bench.harness.device import multiprocessors

Totals = tuple[Tensor, Tensor]


@triton.jit
def _assign(
    points: tl.tensor,
    centroids: tl.tensor,
    labels: tl.tensor,
    n: tl.constexpr,
    features: tl.constexpr,
    clusters: tl.constexpr,
    block: tl.constexpr,
    stages: tl.constexpr,
) -> None:
    """Minimise |c|^2 - 2 p.c, the products on tensor cores as three tf32 terms."""
    feature, cluster = tl.arange(0, features), tl.arange(0, clusters)
    centres = tl.load(centroids + cluster[None, :] * features + feature[:, None])
    norms = tl.sum(centres * centres, 0)
    centres *= -2.0
    for tile in tl.range(tl.program_id(0), n // block, tl.num_programs(0), num_stages=stages):
        point = tile * block + tl.arange(0, block)
        chunk = tl.load(points + point[:, None] * features + feature[None, :])
        scores = tl.dot(chunk, centres, input_precision="tf32x3") + norms[None, :]
        nearest = scores == tl.min(scores, 1, keep_dims=True)
        tl.store(labels + point, tl.min(tl.where(nearest, cluster[None, :], clusters), 1))


def _triton_assign(
    points: Tensor, centroids: Tensor, *, block: int, warps: int, stages: int, per_sm: int
) -> Tensor:
    labels = new_output((len(points),), torch.int32)
    _assign[(per_sm * multiprocessors(),)](
        points, centroids, labels, *points.shape, len(centroids), block, stages, num_warps=warps
    )
    return labels


def _torch_assign(points: Tensor, centroids: Tensor) -> Tensor:
    return torch.addmm(centroids.square().sum(1), points, -2 * centroids.T).argmin(1)


def _excess_distance(got: Sequence[Tensor], expected: Sequence[Tensor]) -> float:
    """Return the most by which a chosen centroid is farther than the nearest, as a ratio."""
    (labels,), (distances,) = got, expected
    if labels.shape != distances.shape[:1] or labels.min() < 0 or labels.max() >= len(distances.T):
        return float("inf")
    chosen = distances.gather(1, labels.long()[:, None])[:, 0]
    return float((chosen / distances.amin(1)).max()) - 1


def assign(n: int, features: int, clusters: int) -> Case:
    """The index of each point's nearest centroid."""
    candidates = configs(
        "block warps stages per_sm",
        (64, 4, 3, 4),
        (64, 4, 3, 12),
        (128, 4, 3, 2),
        (128, 4, 2, 12),
        (128, 8, 3, 2),
        (256, 8, 2, 2),
    )
    points, centroids = normal(n, features), normal(clusters, features)
    labels = new_output((n,), torch.int32)
    return Case(
        arguments=[points, centroids, labels],
        outputs=[labels],
        expected=[torch.cdist(points.double(), centroids.double())],
        tolerance=1e-5,  # Near ties may go either way, but plain tf32 is too coarse.
        error=_excess_distance,
        least_bytes=points.nbytes + centroids.nbytes + labels.nbytes,
        operations=2 * n * features * clusters,
        unit="tf32x3",
        peers={
            "torch": partial(_torch_assign, points, centroids),
            **tuned("triton", partial(_triton_assign, points, centroids), candidates),
        },
    )


@triton.jit
def _update(
    points: tl.tensor,
    labels: tl.tensor,
    sums: tl.tensor,
    counts: tl.tensor,
    n: tl.constexpr,
    features: tl.constexpr,
    clusters: tl.constexpr,
    block: tl.constexpr,
    stages: tl.constexpr,
) -> None:
    """Multiply one-hot labels by the points, split into three bf16 terms that lose no bits."""
    feature, cluster = tl.arange(0, features), tl.arange(0, clusters)
    total = tl.zeros((clusters, features), tl.float32)
    members = tl.zeros((clusters, 16), tl.float32)
    ones = tl.full((block, 16), 1.0, tl.bfloat16)
    for tile in tl.range(tl.program_id(0), n // block, tl.num_programs(0), num_stages=stages):
        point = tile * block + tl.arange(0, block)
        rest = tl.load(points + point[:, None] * features + feature[None, :])
        chosen = tl.load(labels + point)[None, :] == cluster[:, None]
        one_hot = tl.where(chosen, 1.0, 0.0).to(tl.bfloat16)
        members = tl.dot(one_hot, ones, members)
        for _ in tl.static_range(3):
            term = rest.to(tl.bfloat16)
            total = tl.dot(one_hot, term, total)
            rest -= term.to(tl.float32)
    tl.atomic_add(sums + cluster[:, None] * features + feature[None, :], total, sem="relaxed")
    tl.atomic_add(counts + cluster, tl.max(members, 1).to(tl.int32), sem="relaxed")


def _triton_update(
    points: Tensor, labels: Tensor, clusters: int, *, block: int, stages: int, per_sm: int
) -> Totals:
    sums = points.new_zeros(clusters, points.shape[1])
    counts = labels.new_zeros(clusters)
    _update[(per_sm * multiprocessors(),)](
        points, labels, sums, counts, *points.shape, clusters, block, stages, num_warps=4
    )
    return sums, counts


def _torch_update(points: Tensor, labels: Tensor, clusters: int) -> Totals:
    sums = points.new_zeros(clusters, points.shape[1]).index_add_(0, labels, points)
    return sums, torch.histc(labels, clusters, 0, clusters)


def _one_hot_update(points: Tensor, labels: Tensor, clusters: int) -> Totals:
    chosen = labels == torch.arange(clusters, dtype=labels.dtype, device=DEVICE)[:, None]
    return chosen.to(points.dtype) @ points, torch.bincount(labels, minlength=clusters)


def _totals_error(got: Sequence[Tensor], expected: Sequence[Tensor]) -> float:
    exact_counts = torch.equal(got[1].long(), expected[1].long())
    return relative_error(got[:1], expected[:1]) if exact_counts else float("inf")


def update(n: int, features: int, clusters: int) -> Case:
    """The sum and the number of the points with each label, labels being uniformly random."""
    labels = torch.randint(clusters, (n,), dtype=torch.int32, device=DEVICE)
    points = normal(n, features)
    outputs = [new_output((clusters, features), points.dtype), new_output((clusters,), torch.int32)]
    candidates = configs(
        "block stages per_sm",
        (64, 3, 4),
        (64, 4, 4),
        (64, 3, 6),
        (128, 3, 3),
        (128, 2, 4),
        (128, 4, 2),
    )
    return Case(
        arguments=[points, labels, *outputs],
        outputs=outputs,
        expected=list(_one_hot_update(points.double(), labels, clusters)),
        tolerance=1e-4,
        error=_totals_error,
        least_bytes=4 * (n + clusters) * (features + 1),
        operations=n * features,
        peers={
            "torch": partial(_torch_update, points, labels, clusters),
            "torch-one-hot": partial(_one_hot_update, points, labels, clusters),
            **tuned("triton", partial(_triton_update, points, labels, clusters), candidates),
        },
    )

"""The two steps of k-means on f32 points, both to f32 accuracy."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from bench.harness.config import configs
from bench.harness.device import multiprocessors
from bench.harness.tuning import Tuned
from bench.harness.workload import (
    DEVICE,
    Cost,
    Inputs,
    Unit,
    Workload,
    new_output,
    normal,
    relative_error,
)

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


def _excess_distance(labels: Tensor, distances: Tensor) -> float:
    """Return the most by which a chosen centroid is farther than the nearest, as a ratio."""
    if labels.shape != distances.shape[:1] or labels.min() < 0 or labels.max() >= len(distances.T):
        return float("inf")
    chosen = distances.gather(1, labels.long()[:, None])[:, 0]
    return float((chosen / distances.amin(1)).max()) - 1


def assign(n: int, features: int, clusters: int) -> Workload:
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
    return Workload(
        name="kmeans_assign",
        make_inputs=lambda: (normal(n, features), normal(clusters, features)),
        reference=lambda points, centroids: torch.cdist(points.double(), centroids.double()),
        tolerance=1e-5,  # Near ties may go either way, but plain tf32 is too coarse.
        error=_excess_distance,
        cost=Cost(4 * features * (n + clusters), 4 * n, 2 * n * features * clusters, Unit.TF32X3),
        contenders={"torch": _torch_assign, "triton": Tuned(_triton_assign, candidates)},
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


def _totals_error(got: Totals, expected: Totals) -> float:
    exact_counts = torch.equal(got[1].long(), expected[1].long())
    return relative_error(got[0], expected[0]) if exact_counts else float("inf")


def update(n: int, features: int, clusters: int) -> Workload:
    """The sum and the number of the points with each label, labels being uniformly random."""

    def make_inputs() -> Inputs:
        labels = torch.randint(clusters, (n,), dtype=torch.int32, device=DEVICE)
        return normal(n, features), labels, clusters

    candidates = configs(
        "block stages per_sm",
        (64, 3, 4),
        (64, 4, 4),
        (64, 3, 6),
        (128, 3, 3),
        (128, 2, 4),
        (128, 4, 2),
    )
    return Workload(
        name="kmeans_update",
        make_inputs=make_inputs,
        reference=lambda points, labels, k: _one_hot_update(points.double(), labels, k),
        tolerance=1e-4,
        error=_totals_error,
        cost=Cost(4 * n * (features + 1), 4 * clusters * (features + 1), n * features),
        contenders={
            "torch": _torch_update,
            "torch-one-hot": _one_hot_update,
            "triton": Tuned(_triton_update, candidates),
        },
    )


def workloads() -> list[Workload]:
    """Return this family at its benchmark sizes."""
    return [assign(1 << 22, 32, 64), update(1 << 22, 32, 64)]

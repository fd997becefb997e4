"""Every workload, by name."""

from functools import cache

from bench.harness.workload import Workload
from bench.peers import (
    attention,
    byte_images,
    convolution,
    image,
    irregular,
    kmeans,
    matmul,
    ordering,
    streaming,
)

_FAMILIES = (
    streaming,
    image,
    byte_images,
    irregular,
    kmeans,
    ordering,
    matmul,
    convolution,
    attention,
)


@cache
def workloads() -> dict[str, Workload]:
    """Return the workloads in table order. Nothing touches the device until one is measured."""
    return {workload.name: workload for family in _FAMILIES for workload in family.workloads()}

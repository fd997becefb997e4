"""Hints, none of which may change an exact result."""

from tests.random.builder import Builder

KERNEL_HINTS = {
    "num_worker_warps_per_cta": (1, 2, 3, 4, 4, 6, 8, 8, 12, 16, 32),
    "occupancy": (1, 2, 4, 16),
    "stages": (1, 2, 3, 5),
    "warp_specialize": ("true", "false"),
    "persistent": ("true", "true", "false"),
    "num_cta_in_cga": (1, 2, 2, 2, 4),
    "fast_accumulation": ("true",),
    "fuse_multiply_add": ("false",),
    "regroup_sums": ("true",),
}
EVICTIONS = ["eviction = tx::evict::first", "eviction = tx::evict::last"]


def kernel_hints(b: Builder) -> list[str]:
    rate = b.pick([0, 0.15, 0.4])
    return [f"{key} = {b.pick(choices)}" for key, choices in KERNEL_HINTS.items() if b.chance(rate)]


def loop_hint(b: Builder) -> str:
    if b.chance(0.08):
        return "#pragma unroll"
    return f"[[cutile::hint(0, stages = {b.between(1, 4)})]]" if b.chance(0.1) else ""


def access_hint(b: Builder) -> str:
    hint = b.pick(["allow_tma = false", f"latency = {b.between(1, 10)}", *EVICTIONS])
    return f"[[cutile::hint({b.pick([0, 900])}, {hint})]]" if b.chance(0.1) else ""

"""A run, in the form of its JSON file, as Markdown."""

from collections.abc import Iterator
from typing import Any

OURS = "tile2cu"
_COMPILERS = ("triton", "nvcc-tile")
Figures = dict[str, Any]


def _microseconds(value: float) -> str:
    return f"{value:.1f}" if value < 100 else f"{value:.0f}"


def _row(workload: Figures) -> str:
    if workload["failure"]:
        return f"| {workload['name']} | | FAILED | | | |"
    entries = workload["entries"]
    medians = {name: e["timing"]["median"] for name, e in entries.items() if e["timing"]}
    times = {
        name: _microseconds(medians[name]) if name in medians else "FAILED" for name in entries
    }
    peers = [name for name in entries if name != OURS]
    peer_times = [medians[name] for name in peers if name in medians]
    light, bound = max((workload["memory_us"], "mem"), (workload["arithmetic_us"], "math"))
    columns = [
        workload["name"],
        f"{_microseconds(light)} {bound}",
        ", ".join(f"{name} {times[name]}" for name in peers if not name.startswith(_COMPILERS)),
        ", ".join(f"{name} {times[name]}" for name in peers if name.startswith(_COMPILERS)),
        times.get(OURS, ""),
        f"{min(peer_times) / medians[OURS]:.2f}" if peer_times and OURS in medians else "",
    ]
    return f"| {' | '.join(columns)} |"


def failures(figures: Figures) -> Iterator[str]:
    """Give the reason for every failure. For tile2cu, that of one tuning candidate counts too."""
    for workload in figures.get("workloads", []):
        if workload["failure"]:
            yield f"{workload['name']}: {workload['failure']}"
        for name, entry in workload["entries"].items():
            if entry["failure"]:
                yield f"{workload['name']}, {name}: {entry['failure']}"
            for config, outcome in entry["trials"].items():
                if name == OURS and isinstance(outcome, str):
                    yield f"{workload['name']}, {name} {config}: {outcome}"


def trials(figures: Figures) -> Iterator[str]:
    """Give a line for each of tile2cu's tuning candidates that ran, the fastest first."""
    for workload in figures.get("workloads", []):
        outcomes = workload["entries"].get(OURS, {}).get("trials", {})
        timed = [(time, config) for config, time in outcomes.items() if not isinstance(time, str)]
        if timed:
            yield workload["name"]
        for time, config in sorted(timed):
            yield f"{time:9.1f}  " + config.strip("{}").replace("'", "")


def summary(figures: Figures) -> str:
    """Return the machine, its ceilings, the table, the failures and the host's overheads."""
    ceilings = figures["ceilings"]
    lines = [
        ", ".join(f"{name} {version}" for name, version in figures["versions"].items()) + ".",
        f"Ceilings: copy {ceilings['copy_bandwidth'] / 1e9:.0f} GB/s, "
        f"read-only {ceilings['read_bandwidth'] / 1e9:.0f} GB/s, "
        f"bf16 matmul {ceilings['bf16_rate'] / 1e12:.0f} TFLOP/s, "
        f"fp32 FMA {ceilings['fp32_rate'] / 1e12:.1f} TFLOP/s, "
        f"timer floor {ceilings['timer_floor_us']:.1f} µs.",
        "",
        "| workload | speed of light, µs | libraries, µs | compilers, µs | tile2cu, µs "
        "| best peer / tile2cu |",
        "| --- | --- | --- | --- | --- | --- |",
        *map(_row, figures.get("workloads", [])),
        "",
        *(f"- {failure}" for failure in failures(figures)),
        *(f"- {name}: {value:.2f}" for name, value in figures.get("overheads", {}).items()),
    ]
    return "\n".join(lines).rstrip()

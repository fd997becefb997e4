"""A run, in the form of its JSON file, as Markdown."""

from collections.abc import Callable, Iterator
from typing import Any

OURS = "tile2cu"
COMPILERS = ("triton", "nvcc-tile")
Figures = dict[str, Any]


def _microseconds(value: float) -> str:
    return f"{value:.1f}" if value < 100 else f"{value:.0f}"


def medians(workload: Figures) -> dict[str, float]:
    """Return the time of each contender that did not fail."""
    entries = workload["entries"].items()
    return {name: entry["timing"]["median"] for name, entry in entries if entry["timing"]}


def speed_of_light(workload: Figures) -> tuple[float, str]:
    """Return the least time, and what sets it."""
    return max((workload["memory_us"], "mem"), (workload["arithmetic_us"], "math"))


def _columns(workload: Figures) -> list[str]:
    if workload["failure"]:
        return [workload["name"], "", "FAILED", "", "", ""]
    entries, timed = workload["entries"], medians(workload)
    times = {name: _microseconds(timed[name]) if name in timed else "FAILED" for name in entries}
    peers = [name for name in entries if name != OURS]
    peer_times = [timed[name] for name in peers if name in timed]
    light, bound = speed_of_light(workload)
    return [
        workload["name"],
        f"{_microseconds(light)} {bound}",
        ", ".join(f"{name} {times[name]}" for name in peers if not name.startswith(COMPILERS)),
        ", ".join(f"{name} {times[name]}" for name in peers if name.startswith(COMPILERS)),
        times.get(OURS, ""),
        f"{min(peer_times) / timed[OURS]:.2f}" if peer_times and OURS in timed else "",
    ]


def _table(figures: Figures, source_lines: Callable[[str], str] | None) -> list[str]:
    headings = ["workload", "speed of light, µs", "libraries, µs", "compilers, µs", "tile2cu, µs"]
    headings.append("best peer / tile2cu")
    rows = [_columns(workload) for workload in figures.get("workloads", [])]
    if source_lines:
        headings.append("source lines")
        rows = [[*row, source_lines(row[0])] for row in rows]
    return [f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows)]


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


def summary(figures: Figures, source_lines: Callable[[str], str] | None = None) -> str:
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
        *_table(figures, source_lines),
        "",
        *(f"- {failure}" for failure in failures(figures)),
        *(f"- {name}: {value:.2f}" for name, value in figures.get("overheads", {}).items()),
    ]
    return "\n".join(lines).rstrip()

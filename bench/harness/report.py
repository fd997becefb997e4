"""A run, in the form of its JSON file, as Markdown."""

import ast
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import geometric_mean
from typing import Any

from bench.tile.programs import HINTS, PROGRAMS

OURS = "tile2cu"
COMPILERS = ("triton", "nvcc-tile")
BORROWED = "peers_are_borrowed"
"""Marks a run whose peers' times are copied from the records."""
LEAST_RATIO, MOST_RATIO = 0.01, 1.25
"""What a failure counts as in a mean, and the most that a ratio does: no weak peer carries it."""
Figures = dict[str, Any]
SourceLines = Callable[[str], str] | None


def _microseconds(value: float) -> str:
    if value == math.inf:
        return "FAILED"
    return f"{value:.1f}" if value < 100 else f"{value:.0f}"


def medians(workload: Figures) -> dict[str, float]:
    """Return the time of each contender that did not fail."""
    entries = workload["entries"].items()
    return {name: entry["timing"]["median"] for name, entry in entries if entry["timing"]}


def speed_of_light(workload: Figures) -> tuple[float, str]:
    """Return the least time, and what sets it."""
    return max((workload["memory_us"], "mem"), (workload["arithmetic_us"], "math"))


def is_field(workload: Figures) -> bool:
    """Return whether it is one of the field's."""
    return workload["name"] in PROGRAMS and PROGRAMS[workload["name"]].is_field


def best_peer(workload: Figures) -> tuple[str, float]:
    """Return the fastest peer and its time, which is infinite if none ran."""
    peers = (each for each in medians(workload).items() if each[0] != OURS)
    return min(peers, key=lambda each: each[1], default=("none", math.inf))


def _our_trials(workload: Figures) -> dict[str, float]:
    outcomes = workload["entries"].get(OURS, {}).get("trials", {})
    return {key: math.inf if isinstance(time, str) else time for key, time in outcomes.items()}


def plain_time(workload: Figures) -> float:
    """Return the time of tile2cu's first setting, which is infinite if it failed."""
    return next(iter(_our_trials(workload).values()), math.inf)


def _plain_and_tuned(workload: Figures) -> tuple[float, float]:
    return plain_time(workload), medians(workload).get(OURS, math.inf)


def _ratios(workload: Figures) -> list[float]:
    """Return the best peer's time over the plain setting's and over the tuned one's."""
    peer = best_peer(workload)[1]
    times = _plain_and_tuned(workload)
    return [peer / time if max(peer, time) < math.inf else LEAST_RATIO for time in times]


def _tuned_columns(workload: Figures) -> list[str]:
    if workload["failure"]:
        return [workload["name"], "", "FAILED", "", "", ""]
    entries, timed = workload["entries"], medians(workload)
    times = {name: _microseconds(timed.get(name, math.inf)) for name in entries}
    peers, peer = [name for name in entries if name != OURS], best_peer(workload)[1]
    light, bound = speed_of_light(workload)
    return [
        workload["name"],
        f"{_microseconds(light)} {bound}",
        ", ".join(f"{name} {times[name]}" for name in peers if not name.startswith(COMPILERS)),
        ", ".join(f"{name} {times[name]}" for name in peers if name.startswith(COMPILERS)),
        times.get(OURS, ""),
        f"{peer / timed[OURS]:.2f}" if peer < math.inf and OURS in timed else "",
    ]


def _field_columns(workload: Figures) -> list[str]:
    peer, peer_time = best_peer(workload)
    return [
        workload["name"],
        _microseconds(speed_of_light(workload)[0]),
        f"{peer} {_microseconds(peer_time)}",
        *map(_microseconds, _plain_and_tuned(workload)),
        *(f"{ratio:.2f}" for ratio in _ratios(workload)),
    ]


def _table(headings: str, rows: Iterable[list[str]], source_lines: SourceLines) -> list[str]:
    head = headings.split("; ")
    if source_lines:
        head, rows = [*head, "source lines"], ([*row, source_lines(row[0])] for row in rows)
    return [*(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows)), ""]


def _means(workloads: Sequence[Figures]) -> str:
    plain, tuned = zip(*map(_ratios, workloads), strict=True)
    means = [geometric_mean(min(ratio, MOST_RATIO) for ratio in each) for each in (plain, tuned)]
    return (
        f"{len(workloads)} workloads: mean {means[0]:.2f} plain, {means[1]:.2f} tuned; "
        f"least {min(tuned):.2f} tuned."
    )


def hint_gains(workload: Figures) -> Iterator[tuple[float, str]]:
    """Give the gain of each setting over one with the same macros and no hints, and its hints."""
    timed = [(key, time) for key, time in _our_trials(workload).items() if time < math.inf]
    settings = [(ast.literal_eval(key), time) for key, time in timed if key.startswith("{")]
    for setting, time in settings:
        if hints := setting.get(HINTS):
            macros = {name: value for name, value in setting.items() if name != HINTS}
            yield from ((bare / time - 1, hints) for other, bare in settings if other == macros)


def _tuning(workloads: Sequence[Figures]) -> Iterator[str]:
    """Give lines on how much the defaults leave to the user."""
    pairs = [pair for pair in map(_plain_and_tuned, workloads) if max(pair) < math.inf]
    if pairs:
        excess = geometric_mean(plain / tuned for plain, tuned in pairs) - 1
        yield f"- The plain setting takes {excess:.1%} longer than the tuned one in geometric mean."
    gains = [(*gain, each["name"]) for each in workloads for gain in hint_gains(each)]
    kinds = {
        "a single hint": [gain for gain in gains if " " not in gain[1]],
        "several hints together": [gain for gain in gains if " " in gain[1]],
    }
    for kind, own in kinds.items():
        if own:
            gain, hints, name = max(own)
            place = f"`{hints}` in {name}"
            yield f"- The largest gain of {kind}, among {len(own)} tried, is {gain:.1%}: {place}."


def _field(workloads: Sequence[Figures], source_lines: SourceLines) -> Iterator[str]:
    headings = "speed of light, µs; best peer, µs; plain, µs; tuned, µs; plain ratio; tuned ratio"
    groups: dict[str, list[Figures]] = {}
    for workload in workloads:
        groups.setdefault(PROGRAMS[workload["name"]].group, []).append(workload)
    for group, members in groups.items():
        yield from _table(f"{group}; {headings}", map(_field_columns, members), source_lines)
        yield from (_means(members), "")
    if len(groups) > 1:
        yield f"- All {_means(workloads)}"
    yield from _tuning(workloads)


def brief(workload: Figures) -> str:
    """Return one line, for a run in progress."""
    times = (f"{name} {_microseconds(time)}" for name, time in medians(workload).items())
    return f"{workload['name']}: {workload['failure'] or ', '.join(times)}"


def failures(figures: Figures) -> Iterator[str]:
    """Give the reason for every failure. For tile2cu, that of one setting counts too."""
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
    """Give a line for each of tile2cu's settings that ran, the fastest first."""
    for workload in figures.get("workloads", []):
        timed = [(time, key) for key, time in _our_trials(workload).items() if time < math.inf]
        if timed:
            yield workload["name"]
        for time, config in sorted(timed):
            yield f"{time:9.1f}  " + config.strip("{}").replace("'", "")


def _machine(figures: Figures) -> list[str]:
    ceilings = figures["ceilings"]
    return [
        ", ".join(f"{name} {version}" for name, version in figures["versions"].items()) + ".",
        f"Ceilings: copy {ceilings['copy_bandwidth'] / 1e9:.0f} GB/s, "
        f"read-only {ceilings['read_bandwidth'] / 1e9:.0f} GB/s, "
        f"bf16 matmul {ceilings['bf16_rate'] / 1e12:.0f} TFLOP/s, "
        f"fp32 FMA {ceilings['fp32_rate'] / 1e12:.1f} TFLOP/s, "
        f"timer floor {ceilings['timer_floor_us']:.1f} µs.",
        "",
    ]


def summary(figures: Figures, source_lines: SourceLines = None) -> str:
    """Return the machine, its ceilings, the tables, the failures and the host's overheads."""
    lines = _machine(figures) if "versions" in figures else []
    if figures.get(BORROWED):
        lines += ["A TRIAL: the ceilings and the peers' times are those of the recorded run.", ""]
    if tuned := [each for each in figures["workloads"] if not is_field(each)]:
        headings = "workload; speed of light, µs; libraries, µs; compilers, µs; tile2cu, µs"
        lines += _table(
            f"{headings}; best peer / tile2cu", map(_tuned_columns, tuned), source_lines
        )
    lines += _field(list(filter(is_field, figures["workloads"])), source_lines)
    lines += (f"- {failure}" for failure in failures(figures))
    lines += (f"- {name}: {value:.2f}" for name, value in figures.get("overheads", {}).items())
    return "\n".join(lines).rstrip()

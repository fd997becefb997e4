"""List the workloads on which tile2cu is slower in one run than in another."""

import argparse
import math
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.harness import records, report
from bench.harness.report import Figures


def _times(figures: Figures) -> dict[str, tuple[float, float]]:
    """Return tile2cu's time and the best peer's. A field workload also has its plain setting's."""
    times = {}
    for workload in figures["workloads"]:
        name, peer = workload["name"], report.best_peer(workload)[1]
        times[name] = report.medians(workload).get(report.OURS, math.inf), peer
        if report.is_field(workload):
            times[f"{name}, plain"] = report.plain_time(workload), peer
    return times


def slower_rows(old: Figures, new: Figures, percent: float) -> Iterator[str]:
    """Give a line for each row of both runs that has lost more than `percent`, or now fails."""
    before = _times(old)
    for name, (time, peer) in _times(new).items():
        old_time, old_peer = before.get(name, (math.inf, math.inf))
        if time <= old_time * (1 + percent / 100):
            continue
        now = f"{time:.1f} µs, {time / old_time - 1:+.1%}" if time < math.inf else "FAILED"
        # The peer tells a slower compiler from a slower card.
        has_peers = max(peer, old_peer) < math.inf and not new.get(report.BORROWED)
        control = f" (best peer {peer / old_peer - 1:+.1%})" if has_peers else ""
        yield f"{name}: {old_time:.1f} µs, now {now}{control}"


def main() -> int:
    """Return 1 if any row is slower, or if the runs have none in common."""
    parser = argparse.ArgumentParser(prog="python3 -m bench.compare", description=__doc__)
    parser.add_argument("old", type=Path, nargs="?", help="the records by default")
    parser.add_argument("new", type=Path)
    parser.add_argument("--percent", type=float, default=3, help="the loss that is allowed (3)")
    options = parser.parse_args()
    try:
        old = records.load(options.old) if options.old else records.recorded()
        new = records.load(options.new)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    rows, common = list(slower_rows(old, new, options.percent)), _times(old).keys() & _times(new)
    verdict = f"{len(rows)} of {len(common)} rows are more than {options.percent:g}% slower"
    print(*rows, f"{verdict}; {len(_times(old)) - len(common)} were not run again", sep="\n")
    return int(bool(rows) or not common)


if __name__ == "__main__":
    sys.exit(main())

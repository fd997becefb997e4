"""Made-up runs."""

from bench.harness import records
from bench.tile.programs import PROGRAMS


def entry(median, failure=None, trials=None):
    return {"timing": median and {"median": median}, "failure": failure, "trials": trials or {}}


def row(name, entries):
    return {"name": name, "memory_us": 40, "arithmetic_us": 7, "failure": None, "entries": entries}


def measured(name, peer, *outcomes):
    """A row with an outcome for each of the workload's first settings."""
    trials = dict(zip(map(str, PROGRAMS[name].candidates), outcomes, strict=False))
    best = min(time for time in outcomes if not isinstance(time, str))
    return row(name, {"cublas": entry(peer), "tile2cu": entry(best, trials=trials)})


def run_of(*rows):
    return records.load(records.TUNED) | {"workloads": list(rows)}

"""The recorded runs in `bench/results`.

The tuned workloads are kept as `bench.measure` writes them. The field is kept in short:
`{workload: {"light": us, "times": {"contender/setting": us}, "failures": {...}}}`.
"""

import json
from pathlib import Path

from bench.harness.report import BORROWED, OURS, Figures, is_field, speed_of_light
from bench.tile.programs import PROGRAMS

FOLDER = Path(__file__).resolve().parents[1] / "results"
TUNED, FIELD = FOLDER / "h100.json", FOLDER / "field-h100.json"
_WHOLE = "all"


def _shortened(workload: Figures) -> Figures:
    outcomes = {_WHOLE: workload["failure"]} if workload["failure"] else {}
    for name, entry in workload["entries"].items():
        if not entry["trials"]:
            outcomes[name] = entry["failure"] or entry["timing"]["median"]
        for index, (setting, outcome) in enumerate(entry["trials"].items()):
            outcomes[f"{name}/{index if name == OURS else setting}"] = outcome
    failures = {label: why for label, why in outcomes.items() if isinstance(why, str)}
    times = {label: time for label, time in outcomes.items() if label not in failures}
    return {"light": speed_of_light(workload)[0], "times": times, "failures": failures}


def _entry(outcomes: dict[str, float | str]) -> Figures:
    times = [time for time in outcomes.values() if not isinstance(time, str)]
    return {
        "timing": {"median": min(times)} if times else None,
        "failure": None if times else next(iter(outcomes.values())),
        "trials": {setting: outcome for setting, outcome in outcomes.items() if setting},
    }


def _lengthened(name: str, short: Figures) -> Figures:
    outcomes = short["times"] | short["failures"]
    failure = outcomes.pop(_WHOLE, None)
    settings = PROGRAMS[name].candidates if name in PROGRAMS else []
    labels = {f"{OURS}/{index}": str(config) for index, config in enumerate(settings)}
    contenders: dict[str, dict[str, float | str]] = {}
    for label in sorted(outcomes):
        contender, _, setting = label.partition("/")
        contenders.setdefault(contender, {})[labels.get(label, setting)] = outcomes[label]
    entries = {contender: _entry(own) for contender, own in contenders.items()}
    light = {"memory_us": short["light"], "arithmetic_us": 0}
    return {"name": name, **light, "entries": entries, "failure": failure}


def load(path: Path) -> Figures:
    """Return a run, whichever form it is kept in."""
    figures = json.loads(path.read_text())
    if "workloads" in figures:
        return figures
    if not all(isinstance(short, dict) and "times" in short for short in figures.values()):
        raise ValueError(f"{path} holds no run of the benchmark")
    return {"workloads": [_lengthened(name, short) for name, short in figures.items()]}


def recorded() -> Figures:
    """Return both records as one run."""
    tuned = load(TUNED)
    return tuned | {"workloads": tuned["workloads"] + load(FIELD)["workloads"]}


def with_peers_of(run: Figures, workload: Figures) -> Figures:
    """Return the workload with the peers' entries of another run."""
    earlier = (each["entries"] for each in run["workloads"] if each["name"] == workload["name"])
    peers = {name: entry for name, entry in next(earlier, {}).items() if name != OURS}
    return workload | {"entries": peers | workload["entries"]}


def _write(path: Path, figures: Figures) -> None:
    path.write_text(json.dumps(figures, indent=1) + "\n")


def record(run: Figures) -> None:
    """Put the run's workloads in place of the recorded ones. Raise ValueError for a mere trial."""
    if run.get(BORROWED) or "versions" not in run:
        raise ValueError("only a run of bench.measure with its own peers can be recorded")
    for workload in run["workloads"]:
        name, tried = workload["name"], workload["entries"].get(OURS, {}).get("trials", {})
        settings = list(map(str, PROGRAMS[name].candidates)) if name in PROGRAMS else None
        if not workload["failure"] and list(tried) != settings:
            raise ValueError(f"{name} was not run with all of today's settings")
    tuned, field = load(TUNED), json.loads(FIELD.read_text())
    field |= {each["name"]: _shortened(each) for each in filter(is_field, run["workloads"])}
    _write(FIELD, {name: field[name] for name in PROGRAMS if name in field})
    new = {each["name"]: each for each in run["workloads"] if not is_field(each)}
    rows = {each["name"]: each for each in tuned["workloads"]} | new
    # The machine that is named is the one that most rows ran on.
    if 2 * len(new) > len(rows):
        tuned |= {"versions": run["versions"], "ceilings": run["ceilings"]}
    tuned["overheads"] = tuned["overheads"] | run.get("overheads", {})
    _write(TUNED, tuned | {"workloads": [rows[name] for name in PROGRAMS if name in rows]})

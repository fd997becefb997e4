"""Hold the cost model's predictions against the recorded run. It needs tile2cu, and no GPU."""

import argparse
import ast
import json
import re
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.harness import records
from bench.harness.selection import add_only_option, select
from bench.table import PAGE
from bench.tile.folder import DEFAULT_TILE2CU
from bench.tile.programs import PROGRAMS

CYCLES_PER_US = 132 * 1980
"""Of all the multiprocessors of an H100."""
_SECTION = re.compile(r"(<!-- begin bench\.prediction -->\n).*?(<!-- end )", re.DOTALL)


@dataclass(frozen=True)
class Row:
    """One workload, in microseconds."""

    name: str
    limit: str
    predicted: float
    measured: float

    @property
    def ratio(self) -> float:
        return self.predicted / self.measured


def block_count(workload: dict[str, Any], prediction: dict[str, Any]) -> float:
    """Return how many of the model's blocks do the workload's products, or else move its bytes."""
    if prediction["multiply_adds"] and workload["flops"]:
        return float(workload["flops"] / (2 * prediction["multiply_adds"]))
    return float(workload["bytes_moved"] / prediction["memory_bytes"])


def predict(tile2cu: Path, workload: dict[str, Any]) -> Row | None:
    """Return None for a program of several kernels, and for one that was not timed."""
    program, entry = PROGRAMS[workload["name"]], workload["entries"].get("tile2cu", {})
    if not entry.get("timing"):
        return None
    config = ast.literal_eval(str(entry["config"] or {}))
    flags = [f"--arch={program.arch}", *program.flags(config)]
    command = [str(tile2cu), "explain", str(program.source), "--json", "--no-ptxas", *flags]
    kernels = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))["kernels"]
    if len(kernels) != 1:
        return None
    prediction = kernels[0]["variants"][0]["prediction"]
    time = block_count(workload, prediction) * prediction["cycles"] / CYCLES_PER_US
    return Row(workload["name"], prediction["limit"], time, entry["timing"]["median"])


def summary(rows: list[Row]) -> str:
    """Return the errors over all rows, and a table of those that are off by over a quarter."""
    factors = [max(row.ratio, 1 / row.ratio) for row in rows]
    within = [sum(factor <= bound for factor in factors) for bound in (1.1, 1.25)]
    lines = [
        f"Of {len(rows)} workloads, {within[0]} are predicted within 10% and {within[1]} within"
        f" 25%. The median error is {statistics.median(factors) - 1:.0%}. The others:",
        "",
        "| workload | predicted limit | predicted, µs | measured, µs |",
        "| --- | --- | --- | --- |",
    ]
    lines += [
        f"| {row.name} | {row.limit} | {row.predicted:.0f} | {row.measured:.0f} |"
        for row, factor in zip(rows, factors, strict=True)
        if factor > 1.25  # noqa: PLR2004
    ]
    return "\n".join(lines)


def main() -> None:
    """Print each workload's figures, and the summary."""
    parser = argparse.ArgumentParser(prog="python3 -m bench.prediction", description=__doc__)
    add_only_option(parser)
    parser.add_argument("--tile2cu", type=Path, default=DEFAULT_TILE2CU, help="the compiler")
    parser.add_argument("--write", action="store_true", help=f"put the summary into {PAGE.name}")
    options = parser.parse_args()
    names = select(parser, options.only)
    rows = []
    for workload in json.loads(records.TUNED.read_text())["workloads"]:
        if workload["name"] in names and (row := predict(options.tile2cu, workload)):
            rows.append(row)
            print(f"{row.name:34}{row.predicted:8.0f} for {row.measured:5.0f} µs  {row.limit}")
    if not rows:
        parser.error("none of these is a workload of one kernel in the recorded run")
    print(text := summary(rows))
    if options.write:
        PAGE.write_text(_SECTION.sub(lambda at: f"{at[1]}{text}\n{at[2]}", PAGE.read_text()))


if __name__ == "__main__":
    main()

"""What counts as a kernel's schedule, from the JSON of `tile2cu explain`."""

import json
import os
import subprocess
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from tests.emulated import ROOT

TILE2CU = os.environ.get("TILE2CU", ROOT / "build" / "bin" / "tile2cu")


def fastest_variants(source: Path) -> dict[str, dict]:
    command = [TILE2CU, "explain", source, "--json", "--no-ptxas"]
    report = json.loads(subprocess.check_output(command))
    return {kernel["name"]: kernel["variants"][0] for kernel in report["kernels"]}


def inner_loops(steps: list[dict]) -> Iterator[list[dict]]:
    """The steps of each of the program's loops that has no other inside."""
    for step in steps:
        inner = list(inner_loops(step.get("steps", [])))
        yield from [step["steps"]] if step["kind"] == "loop" and not inner else inner


def _step(step: dict, rings: list[dict]) -> str:
    words = [step["kind"], step.get("array")]
    if "pending" in step:
        words.append(f"leaving {step['pending']}")
    if step.get("ring") is not None:
        words.append(f"on {rings[step['ring']]['stages']} stages")
    return " ".join(filter(None, words))


def signature(variant: dict, ignored_lines: Collection[int] = ()) -> Counter[str]:
    """Facts about the roles, loops, accesses, products and conversions, in no order."""

    def own(field: str) -> Iterator[dict]:
        return (x for x in variant[field] if (x["location"] or {}).get("line") not in ignored_lines)

    facts = Counter()
    for role in variant["roles"]:
        facts[f"{role['name']}: {role['warps']} warps"] += 1
        steps = (step for loop in inner_loops(role["steps"]) for step in loop)
        words = (_step(step, variant["rings"]) for step in steps if step["kind"] != "compute")
        facts.update(f"{role['name']}'s loop: {word}" for word in words)
    # A prologue or a branch may repeat these.
    access = "{kind} {array} by {method}, {bytes} bytes, {stages} stages"
    facts.update({access.format(**each) for each in own("accesses") if each["memory"] == "global"})
    product = "{instruction} {m}x{n}x{k} on {row_warps}x{column_warps} warps"
    facts.update({product.format(**each) for each in own("products")})
    facts.update("conversion" for _ in own("conversions"))
    return facts


def differences(expected: Counter[str], got: Counter[str]) -> list[str]:
    lost, new = sorted((expected - got).elements()), sorted((got - expected).elements())
    return [f"- {fact}" for fact in lost] + [f"+ {fact}" for fact in new]

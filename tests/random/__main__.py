"""Compare the translations of random tile kernels with the reference."""

import argparse
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from scripts.export_gpu_tests import code_flag
from tests.emulated import ROOT, Tools
from tests.random.generator import generate
from tests.random.program import Kernel, program
from tests.random.runner import INCLUDE, Batch, Fault, emulator_seed
from tests.random.shrinker import shrink

LINES_SHOWN = 8
MAX_FAILURES = 10


def seeds(text: str) -> Sequence[int]:
    """`7`, or `0:100` for 0 to 99."""
    first, _, end = text.partition(":")
    return range(int(first), int(end) if end else int(first) + 1)


def batches(options: argparse.Namespace) -> Iterator[list[Kernel]]:
    kernels = [generate(seed) for group in options.seeds for seed in group]
    for first in range(0, len(kernels), options.batch):
        yield kernels[first : first + options.batch]


def report(fault: Fault) -> None:
    place = f" for {fault.arch}, emulator seed {emulator_seed(fault.kernel)}" if fault.arch else ""
    lines = [line[:240] for line in fault.message.strip().splitlines()[:LINES_SHOWN]]
    print(f"FAIL {fault.kernel.name}: {fault.stage}{place}", *lines, sep="\n  ", flush=True)


def keep(tools: Tools, folder: Path, fault: Fault) -> None:
    """Leaves a program that checks itself against the reference's results."""
    file = folder / f"{fault.kernel.name}.cu"
    file.write_text(program([fault.kernel], Batch(tools, folder / "work", [fault.kernel]).expected))
    print(fault.kernel.text(), end="")
    print(f"To repeat: tile2cu run {file} {INCLUDE} --on emulator", *tools.skipping, end=" ")
    print(
        f"--arch {fault.arch or ','.join(tools.architectures)} "
        f"--seed {emulator_seed(fault.kernel)}\n",
        flush=True,
    )


def check(tools: Tools, options: argparse.Namespace) -> int:
    count, failed = 0, set()
    for kernels in batches(options):
        for fault in Batch(tools, options.folder / "batch", kernels).faults():
            if fault.kernel.name in failed:
                continue
            failed.add(fault.kernel.name)
            if options.command == "shrink" and fault.stage != "reference":
                fault = shrink(tools, options.folder / "work", fault)
                report(fault)
                keep(tools, options.folder, fault)
            else:
                report(fault)
            if len(failed) == MAX_FAILURES:
                print(f"Stopped after {MAX_FAILURES} failures")
                return 1
        count += len(kernels)
        print(f"{count} kernels, {len(failed)} failed", flush=True)
    return int(bool(failed))


def export(tools: Tools, options: argparse.Namespace) -> int:
    """Writes what scripts/run_gpu_tests.py expects to find."""
    folder, problems = options.folder / "gpu", 0
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(ROOT / "runtime" / "include", folder / "runtime" / "include")
    shutil.copy(ROOT / "scripts" / "run_gpu_tests.py", folder / "run.py")
    for header in Path(__file__).parent.glob("*.h"):
        shutil.copy(header, folder)
    for kernels in batches(options):
        batch = Batch(tools, options.folder / "batch", kernels)
        source = folder / f"from_{kernels[0].name}.cu"
        source.write_text(program(kernels, batch.expected))
        for fault in batch.reference_faults:
            report(fault)
            problems += 1
        for arch in batch.architectures:
            source.with_suffix(f".{arch}.flags").write_text(code_flag(arch))
            outcome = tools.translate(source, source.with_suffix(f".{arch}.cu"), [arch])
            if outcome.status:
                source.with_suffix(f".{arch}.error").write_text(outcome.errors)
                print(outcome.errors)
                problems += 1
    print(f"With a GPU: python3 {folder / 'run.py'}")
    return int(problems > 0)


def show(tools: Tools, options: argparse.Namespace) -> int:
    print(program([kernel for kernels in batches(options) for kernel in kernels]), end="")
    return 0


def main() -> int:
    commands = {"check": check, "shrink": check, "export": export, "show": show}
    parser = argparse.ArgumentParser(prog="python3 -m tests.random", description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("seeds", type=seeds, nargs="+", help=seeds.__doc__)
    parser.add_argument("--batch", type=int, help="kernels in a file")
    parser.add_argument("--folder", type=Path, help="for the files; BUILD/random by default")
    Tools.add_options(parser)
    options = parser.parse_args()
    options.folder = (options.folder or options.build / "random").resolve()
    options.batch = options.batch or (10 if options.command == "export" else 80)
    return commands[options.command](Tools(options), options)


if __name__ == "__main__":
    sys.exit(main())

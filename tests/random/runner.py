"""Runs a batch of kernels on the emulator and on the reference, and tells which ones go wrong."""

import re
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tests.emulated import Outcome, Tools, call, emulate
from tests.random.program import Kernel, program

INCLUDE = f"-I{Path(__file__).resolve().parent}"
CHECKSUMS = re.compile(r"^(\w+) ([0-9a-f]+) ([0-9a-f]+)$", re.MULTILINE)
WARNING = re.compile(r"^.*: warning: .*\n( +\d* \|.*\n)*", re.MULTILINE)
SECONDS_A_KERNEL = 30


@dataclass
class Fault:
    kernel: Kernel
    # `reference` is a fault of the generator, or of the language's headers.
    stage: str
    message: str
    arch: str = ""

    @property
    def headline(self) -> str:
        lines = self.message.strip().splitlines() or [""]
        return next((line for line in lines if "error" in line), lines[0])

    @property
    def kind(self) -> tuple[str, str, str]:
        """Stays the same while a kernel shrinks."""
        return self.stage, self.arch, re.sub(r"'[^']*'|\S*[\d/]\S*", "", self.headline)[:100]


def emulator_seed(kernel: Kernel) -> int:
    """One for each timing of asynchronous work, and the same for a kernel's shrunken forms."""
    return (0, 3, 3, 4, 5, 5)[zlib.crc32(kernel.name.split("_")[1].encode()) % 6]


def _culprit(kernels: Sequence[Kernel], text: str, source: Path, message: str) -> Kernel | None:
    """The first kernel that the message names or points into."""
    by_name = {kernel.name: kernel for kernel in kernels}
    for name, line in re.findall(rf"(kernel_\d\w*)|{re.escape(source.name)}:(\d+)", message):
        if line:
            before = "\n".join(text.splitlines()[: int(line) + 1])
            name = ["", *re.findall(r"__tile_global__ void (\w+)", before)][-1]
        if found := by_name.get(re.sub(r"_(fast|general|kernels?)\w*$", "", name)):
            return found
    return None


class Batch:
    """Kernels that share their files and the compilers' start-up."""

    def __init__(self, tools: Tools, folder: Path, kernels: Sequence[Kernel], architectures=()):
        folder.mkdir(parents=True, exist_ok=True)
        self.tools, self.folder, self.kernels = tools, folder, list(kernels)
        self.architectures = list(architectures or tools.architectures)
        self.emulated, self.reference = folder / "emulated", folder / "reference"
        self.reference_faults: list[Fault] = []

    def _build(
        self, kernels: list[Kernel], source: Path, steps: dict[str, Callable[[], Outcome]]
    ) -> Iterator[Fault]:
        """Drops from `kernels` each one that does not build."""
        while kernels:
            outcome, stage = self._attempt(kernels, source, steps)
            if outcome.status == 0:
                return
            suspects = kernels
            while not (culprit := _culprit(suspects, source.read_text(), source, outcome.errors)):
                if len(suspects) == 1:
                    culprit = suspects[0]
                    break
                half = len(suspects) // 2
                fails = self._attempt(suspects[:half], source, steps)[0].status
                suspects = suspects[:half] if fails else suspects[half:]
            kernels.remove(culprit)
            yield Fault(culprit, stage, outcome.errors or f"error: exit status {outcome.status}")

    @staticmethod
    def _attempt(kernels, source: Path, steps) -> tuple[Outcome, str]:
        source.write_text(program(kernels, for_reference="reference" in steps))
        for stage, run_step in steps.items():
            if (outcome := run_step()).status:
                outcome.errors = WARNING.sub("", outcome.errors)
                return outcome, stage
        return outcome, ""

    @staticmethod
    def _run(kernels, stage: str, arch: str, start: Callable[..., Outcome]) -> Generator:
        """Yields a fault for each kernel that stops the program; returns the others' checksums."""
        sums, waiting = {}, list(kernels)
        while waiting:
            outcome = start(
                *(k.name for k in waiting), timeout=SECONDS_A_KERNEL * (4 + len(waiting))
            )
            sums |= {name: pair for name, *pair in CHECKSUMS.findall(outcome.output)}
            waiting = [kernel for kernel in waiting if kernel.name not in sums]
            if waiting:
                said = outcome.errors + CHECKSUMS.sub("", outcome.output).strip()
                yield Fault(
                    waiting.pop(0), stage, said or f"error: exit status {outcome.status}", arch
                )
        return sums

    @cached_property
    def expected(self) -> dict[str, str]:
        """The reference's checksums."""
        kernels, source = list(self.kernels), self.folder / "reference.cu"
        steps = {
            "reference": lambda: self.tools.compile(
                source, self.reference, INCLUDE, is_reference=True
            )
        }
        sums = {}

        def run() -> Iterator[Fault]:
            yield from self._build(kernels, source, steps)
            start = lambda *names, **options: call(self.reference, *names, **options)  # noqa: E731
            sums.update((yield from self._run(kernels, "reference", "", start)))

        self.reference_faults = list(run())
        for kernel in kernels:
            if len(set(sums.get(kernel.name, ()))) > 1:
                self.reference_faults.append(Fault(kernel, "reference", "error: two runs differ"))
        return {name: first for name, (first, second) in sums.items() if first == second}

    def faults(
        self, stages: Sequence[str] = ("translate", "compile", "run", "compare")
    ) -> Iterator[Fault]:
        kernels, source = list(self.kernels), self.folder / "kernels.cu"
        output = self.folder / "kernels.generated.cu"
        flags = ("--on", "emulator", INCLUDE)
        steps = {
            "translate": lambda: self.tools.translate(source, output, self.architectures, *flags),
            "compile": lambda: self.tools.compile(output, self.emulated, INCLUDE),
        }
        yield from self._build(kernels, source, {s: steps[s] for s in steps if s in stages})
        if "run" not in stages:
            return
        for arch in self.architectures:
            for seed in sorted({emulator_seed(kernel) for kernel in kernels}):
                group = [kernel for kernel in kernels if emulator_seed(kernel) == seed]
                start = lambda *names, a=arch, s=seed, **options: emulate(  # noqa: E731
                    self.emulated, a, s, *names, **options
                )
                sums = yield from self._run(group, "run", arch, start)
                if "compare" in stages:
                    yield from self._mismatches([k for k in group if k.name in sums], sums, arch)
        yield from self.reference_faults

    def _mismatches(self, kernels, sums: dict[str, list[str]], arch: str) -> Iterator[Fault]:
        for kernel in kernels:
            wanted = self.expected.get(kernel.name)
            if wanted and sums[kernel.name] != [wanted, wanted]:
                yield Fault(
                    kernel,
                    "compare",
                    "error: wrong results\n" + self._differences(kernel, arch),
                    arch,
                )

    def _differences(self, kernel: Kernel, arch: str) -> str:
        got = emulate(self.emulated, arch, emulator_seed(kernel), "--values", kernel.name).output
        wanted = call(self.reference, "--values", kernel.name).output
        pairs = list(zip(got.splitlines()[:-1], wanted.splitlines()[:-1], strict=False))
        wrong = [
            f"{'shifted' if 2 * i >= len(pairs) else 'aligned'}: {a}, expected {b.split()[-1]}"
            for i, (a, b) in enumerate(pairs)
            if a != b
        ]
        return "\n".join([*wrong[:6], f"{len(wrong)} elements differ"])

"""Builds programs for the emulator and the reference as fast as it can be done: unoptimised."""

import argparse
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DEVICES = {"sm_90a": "900", "sm_80": "800", "sm_100f": "1000", "sm_120f": "1200"}
COMMON_FLAGS = (
    *("-x", "c++", "-std=c++20", "-O0", "-w", "-fno-strict-aliasing", "-ffp-contract=off"),
    *("-DTILE2CU_ON_CPU", "-include", "tile2cu/emulator/prelude.h", f"-I{ROOT}/runtime/include"),
)
EMULATOR_FLAGS = (
    *("-g1", "-gdwarf-4", "-fsanitize=thread", "-mllvm", "-tsan-distinguish-volatile"),
    "-fno-sanitize-thread-func-entry-exit",
)
TIMED_OUT = 124


@dataclass
class Outcome:
    status: int
    output: str
    errors: str


def call(*command, timeout: float = 900, **variables: str) -> Outcome:
    try:
        result = subprocess.run(
            [str(word) for word in command],
            capture_output=True,
            timeout=timeout,
            env={**os.environ, **variables},
            check=False,
        )
    except subprocess.TimeoutExpired as expired:
        return Outcome(TIMED_OUT, (expired.stdout or b"").decode(), "error: timed out")
    return Outcome(
        result.returncode, result.stdout.decode(), result.stderr.decode(errors="replace")
    )


class Tools:
    @staticmethod
    def add_options(parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--build", type=Path, default=ROOT / "build", help="tile2cu's build folder"
        )
        parser.add_argument(
            "--arch",
            type=lambda names: names.split(","),
            default="sm_90a,sm_80",
            help=f"some of {','.join(DEVICES)}",
        )
        parser.add_argument("--clang", default="clang++-22", help="may start with a launcher")
        parser.add_argument(
            "--skip-pass", action="append", default=[], metavar="PASS", help="an optional pass"
        )
        parser.add_argument(
            "--cuda", type=Path, default=os.environ.get("CUDA_HOME", "/usr/local/cuda")
        )

    def __init__(self, options: argparse.Namespace):
        self.tile2cu = options.build.resolve() / "bin" / "tile2cu"
        self.architectures = options.arch
        self.skipping = [f"--skip-pass={name}" for name in options.skip_pass]
        self._library = options.build.resolve() / "lib" / "libtile2cu_emulator.a"
        self._clang = shlex.split(options.clang)
        self._cuda = options.cuda / "include"

    def translate(self, source: Path, output: Path, architectures, *flags: str) -> Outcome:
        arch = ",".join(architectures)
        return call(self.tile2cu, source, "--arch", arch, "-o", output, *self.skipping, *flags)

    def compile(
        self, source: Path, program: Path, *flags: str, is_reference: bool = False
    ) -> Outcome:
        mode = ("-DTILE2CU_REFERENCE",) if is_reference else EMULATOR_FLAGS
        common = (*COMMON_FLAGS, "-isystem", self._cuda, "-isystem", self._cuda / "cccl")
        code = Path(f"{program}.o")
        outcome = call(*self._clang, *common, *mode, *flags, "-c", source, "-o", code)
        if outcome.status == 0:
            libraries = (self._library, "-pthread", "-ldl")
            outcome = call(*self._clang, "-fuse-ld=lld", code, *libraries, "-o", program)
            code.unlink()
        return outcome


def emulate(program: Path, arch: str, seed: int, *arguments: str, **options) -> Outcome:
    return call(program, *arguments, TILE2CU_ARCH=DEVICES[arch], TILE2CU_SEED=str(seed), **options)

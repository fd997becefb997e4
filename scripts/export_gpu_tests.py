#!/usr/bin/env python3
"""Translate the test programs into a folder that needs only nvcc and a GPU to run them."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ARCHITECTURES = ("sm_90a", "sm_80")
TILE_PROGRAMS = ("examples", "tests/acceptance", "tests/programs")
PLAIN_CUDA = "tests/device"
NEEDS_HOPPER = re.compile(r"tile2cu::cluster\(|^// Not for sm_80", re.MULTILINE)
OPTIONS = re.compile(r"^// options:(.*)", re.MULTILINE)
INCLUDED_KERNELS = "tests/schedules"
RUNNER = "run.py"
IMAGE_LIBRARY = Path("/usr/include/stb")
# Programs without a main: the script that tests each, and its exports.
LIBRARIES = {
    Path("examples/mpi/blur.cu"): ("tests/examples/mpi_on_gpu.sh", ["--export=blur"]),
    Path("tests/exports/kernels.cu"): (
        "tests/exports/on_gpu.sh",
        (ROOT / "tests/exports/options.txt").read_text().split(),
    ),
}
# Python builds these, with the compiler.
FOR_PYTHON = ("examples/transformer", "tests/python")
FOR_LIBRARIES = ("runtime/python", "tests/examples", "tests/exports", "tests/python")


def options_of(program: Path) -> tuple[argparse.Namespace, list[str]]:
    """Return --arch and -Xnvcc from the program's lines of options, and those for tile2cu alone."""
    parser = argparse.ArgumentParser(prog=str(program), allow_abbrev=False, add_help=False)
    parser.add_argument("--arch")
    parser.add_argument("--nvcc", action="append", default=[])
    words = " ".join(OPTIONS.findall(program.read_text()))
    # Its value looks like an option.
    return parser.parse_known_args(shlex.split(re.sub(r"-Xnvcc[ =]+", "--nvcc=", words)))


def code_flag(arch: str) -> str:
    """Return what `tile2cu build` tells nvcc: PTX lets the code run on later cards."""
    virtual = arch.replace("sm_", "compute_")
    return f"-gencode=arch={virtual},code=" + (
        arch if arch.endswith("a") else f"[{arch},{virtual}]"
    )


def translate(tile2cu: Path, folder: Path, program: Path, arch: str) -> bool:
    """Write the translation beside the program, so that its quoted includes travel with it."""
    output = program.with_suffix(f".{arch}.cu")
    own, others = options_of(folder / program)
    targets = own.arch or arch
    flags = own.nvcc + [word for word in others if re.match("-[DUI].", word)]
    if not any(flag.startswith(("-arch", "-gencode")) for flag in flags):
        flags += map(code_flag, targets.split(","))
    (folder / output).with_suffix(".flags").write_text(shlex.join(flags))
    command = [str(tile2cu), str(program), "--arch", targets, "-Itests/acceptance", *others]
    command += ["-o", str(output)]
    if program in LIBRARIES:
        script, exports = LIBRARIES[program]
        shutil.copy(folder / script, (folder / output).with_suffix(".sh"))
        command[-1] = str(program.with_suffix(".translated.cu"))
        command += [*exports, "--header", str(program.with_suffix(".h"))]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode:
        print(f"{program} for {arch}:\n{result.stderr}", file=sys.stderr)
        (folder / output).with_suffix(".error").write_text(result.stderr)
    return result.returncode == 0


def copy_sources(folder: Path) -> None:
    """Start the folder afresh, with the sources, the headers that they need and the runner."""
    shutil.rmtree(folder, ignore_errors=True)
    left_out = shutil.ignore_patterns("rejected", "*.generated.cu", "CMakeLists.txt", "*.md")
    for part in ("runtime/include", PLAIN_CUDA, INCLUDED_KERNELS, *TILE_PROGRAMS):
        shutil.copytree(ROOT / part, folder / part, ignore=left_out)
    for part in FOR_LIBRARIES:
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
    if IMAGE_LIBRARY.is_dir():
        shutil.copytree(IMAGE_LIBRARY, folder / "libraries" / IMAGE_LIBRARY.name)
    shutil.copy(ROOT / "scripts" / "run_gpu_tests.py", folder / RUNNER)


def main() -> int:
    """Return 1 if a program could not be translated."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=ROOT / "build" / "gpu-tests")
    parser.add_argument("--tile2cu", type=Path, default=ROOT / "build" / "bin" / "tile2cu")
    parser.add_argument("--only", metavar="PATTERN", type=re.compile, default="")
    parser.add_argument("--arch", choices=ARCHITECTURES, help="one architecture instead of both")
    options = parser.parse_args()
    folder, tile2cu = options.folder, options.tile2cu.resolve()
    if not tile2cu.is_file():
        parser.error(f"{tile2cu} does not exist: build it, or name it with --tile2cu")
    is_export = (folder / RUNNER).is_file() and (folder / PLAIN_CUDA).is_dir()
    if any(folder.glob("*")) and not is_export:
        parser.error(f"{folder} is not an earlier export, so it will not be replaced")

    copy_sources(folder)
    sources = sorted(file.relative_to(folder) for file in folder.rglob("*.cu"))
    others = (INCLUDED_KERNELS, *FOR_PYTHON)
    sources = [source for source in sources if not any(map(source.is_relative_to, others))]
    jobs = []
    for source in (source for source in sources if options.only.search(str(source))):
        if source.is_relative_to(PLAIN_CUDA):
            shutil.copy(folder / source, (folder / source).with_suffix(".sm_90a.cu"))
            (folder / source).with_suffix(".sm_90a.flags").write_text(code_flag("sm_90a"))
        elif source in LIBRARIES:
            jobs += [(source, "sm_90a")] if options.arch != "sm_80" else []
        else:
            needs_hopper = NEEDS_HOPPER.search((folder / source).read_text())
            runs_once = needs_hopper or options_of(folder / source)[0].arch
            possible = ARCHITECTURES[:1] if runs_once else ARCHITECTURES
            jobs += [(source, arch) for arch in possible if options.arch in (None, arch)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        translated = list(pool.map(lambda job: translate(tile2cu, folder, *job), jobs))
    print(f"{sum(translated)} of {len(jobs)} translated. With a GPU: python3 {folder / RUNNER}")
    return int(not all(translated))


if __name__ == "__main__":
    sys.exit(main())

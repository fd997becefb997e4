"""Run every NAME.ARCH.cu and NAME.ARCH.sh under the folder that export_gpu_tests.py wrote."""

import argparse
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
TARGETS = ("sm_90a", "sm_80")
STATUSES = {0: "pass", 77: "skip", 124: "TIMEOUT", 137: "TIMEOUT"}
LINES_SHOWN = 6
# A script also compiles, and may start PyTorch's compiler.
SCRIPT_TIMEOUTS = 10


def call(*command: str | Path) -> tuple[int, str]:
    """Return the exit status and all output."""
    result = subprocess.run(
        command, cwd=FOLDER, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
    )
    return result.returncode, result.stdout.decode(errors="replace")


def outcome(name: str, arch: str, options: argparse.Namespace) -> tuple[str, str]:
    """Return one word for the table, and the output behind it."""
    program = FOLDER / f"{name}.{arch}"
    if (error := Path(f"{program}.error")).exists():
        return "TRANSLATE", error.read_text()
    if (script := Path(f"{program}.sh")).exists():
        seconds = str(SCRIPT_TIMEOUTS * options.timeout)
        status, output = call("timeout", "--kill-after=2", seconds, "bash", script)
        return STATUSES.get(status, "FAIL"), output
    flags = ["-std=c++20", "-lineinfo", "-Iruntime/include", "-Itests/acceptance"]
    flags += shlex.split(Path(f"{program}.flags").read_text())
    status, output = call("nvcc", *flags, "-isystem=libraries", f"{program}.cu", "-o", program)
    if status:
        return "COMPILE", output
    limit = ["timeout", "--kill-after=2", str(options.timeout)]
    status, output = call(*limit, "stdbuf", "-oL", *shlex.split(options.under), program)
    return STATUSES.get(status, "FAIL"), output


def main() -> int:
    """Print each failure as it comes, then the table. Return 1 if there was one."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", metavar="PATTERN", type=re.compile, default="")
    parser.add_argument("--timeout", metavar="SECONDS", type=int, default=30, help="for each run")
    parser.add_argument("--under", metavar="COMMAND", default="", help="such as compute-sanitizer")
    options = parser.parse_args()
    tests = sorted(
        (str(file.relative_to(FOLDER)).removesuffix(f".{arch}.{ending}"), arch)
        for arch in TARGETS
        for ending in ("cu", "sh", "error")
        for file in FOLDER.rglob(f"*.{arch}.{ending}")
        if options.only.search(str(file.relative_to(FOLDER)))
    )
    if not tests:
        parser.error(f"no test under {FOLDER} matches")

    def run(test: tuple[str, str]) -> str:
        word, output = outcome(*test, options)
        (FOLDER / f"{'.'.join(test)}.log").write_text(output)
        if word.isupper():
            lines = [line[:200] for line in output.strip().splitlines()]
            shown = lines[-LINES_SHOWN:] if word in ("FAIL", "TIMEOUT") else lines[:LINES_SHOWN]
            print("\n  ".join([f"{word} {'.'.join(test)}", *shown]), flush=True)
        return word

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        words = dict(zip(tests, pool.map(run, tests), strict=True))
    names = sorted({name for name, _ in tests})
    rows = [["", *TARGETS], *([n, *(words.get((n, arch), "") for arch in TARGETS)] for n in names)]
    for name, *cells in rows:
        print(f"{name:{max(map(len, names))}}", *(f"{cell:9}" for cell in cells))
    passed, skipped = (list(words.values()).count(word) for word in ("pass", "skip"))
    failed = len(tests) - passed - skipped
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Compiles and measures the candidates that `tile2cu tune` has put into this script's folder.

Each result is saved as it comes, and a second start goes on where the first stopped.
"""

import argparse
import contextlib
import hashlib
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

FOLDER = Path(__file__).resolve().parent
FORMAT = "tile2cu-tuning"
COMPILE_SECONDS = 1800
# One run sorts out the slow candidates. These many, if they are this close to the best, get more.
FINALISTS, FINALIST_MARGIN = 6, 1.1
RESUMED_KEYS = {"key", "status", "detail", "runs_us"}


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def fail(message: str) -> NoReturn:
    raise SystemExit(f"tile2cu: error: {message}")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def essence(output: str) -> str:
    """Return the first line that speaks of an error, or else the last one."""
    lines = output.strip().splitlines() or [""]
    return next((line for line in lines if "error" in line), lines[-1]).strip()[:300]


class Processes:
    """Runs commands in process groups of their own, so that none outlives its limit or us."""

    def __init__(self) -> None:
        self.groups: set[int] = set()
        self.is_stopped = False

    def run(self, command: list[str], seconds: float, **variables: str) -> tuple[int | None, str]:
        """Return the status, which is None after a timeout, and the end of the output."""
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=os.environ | variables,
                start_new_session=True,
            )
            status = None
            try:
                self.groups.add(process.pid)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    status = process.wait(0 if self.is_stopped else seconds)
            finally:
                self.kill(process.pid)
                self.groups.discard(process.pid)
                # The device is not free before the process has gone.
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(30)
            output.seek(max(output.tell() - 65536, 0))
            return status, output.read().decode(errors="replace")

    @staticmethod
    def kill(group: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)

    def stop(self) -> None:
        self.is_stopped = True
        for group in list(self.groups):
            self.kill(group)


@dataclass
class Candidate:
    macros: list[str]
    hints: list[str]
    flags: list[str]
    source: Path
    build_key: str = ""
    """Equal for equal programs."""
    key: str = ""
    """Equal for equal measurements."""
    status: str = "waiting"
    detail: str = ""
    runs_us: list[float] = field(default_factory=list)

    @property
    def program(self) -> Path:
        return FOLDER / "programs" / self.build_key

    @property
    def us(self) -> float:
        return statistics.median(self.runs_us)

    def drop(self, status: str, detail: str) -> None:
        self.status, self.detail, self.runs_us = status, detail, []

    def __str__(self) -> str:
        settings = " ".join(self.macros + self.hints) or "the compiler's own plan"
        if self.runs_us:
            return f"{self.us:10.1f} us  {settings}"
        return f"{self.status:>13}  {settings}{': ' if self.detail else ''}{self.detail}"

    def to_json(self) -> dict[str, Any]:
        hints = (hint.rsplit("=", 1) for hint in self.hints)
        return {
            "macros": dict(macro.split("=", 1) for macro in self.macros),
            "hints": {
                name: text == "true" if text.isalpha() else int(text) for name, text in hints
            },
            "status": self.status,
            "detail": self.detail,
            "us": round(self.us, 3) if self.runs_us else None,
            "runs_us": self.runs_us,
            "key": self.key,
        }


def load_candidates(plan: dict[str, Any]) -> list[Candidate]:
    """Return all of them, with those dropped that their translation already rules out."""
    paths = sorted([*FOLDER.glob("files/**/*"), *FOLDER.glob("include/**/*")])
    headers = digest(*(path.read_bytes() for path in paths if path.is_file()))
    candidates: list[Candidate] = []
    translated: list[tuple[Candidate, set[str]]] = []
    for number, entry in enumerate(plan["candidates"]):
        source = FOLDER / "candidates" / f"{number}.cu"
        log = source.with_suffix(".log").read_text(errors="replace")
        candidate = Candidate(entry["macros"], entry["hints"], entry["flags"], source)
        candidates.append(candidate)
        if entry["translation"] == "done":
            ignored = (line for line in log.splitlines() if "is not honoured" in line)
            translated.append((candidate, {line.partition("warning: ")[2] for line in ignored}))
        elif entry["translation"] == "refused":
            candidate.drop("refused", essence(log))
        else:
            candidate.drop("does not fit", "its buffers exceed shared memory")

    firsts: dict[str, Candidate] = {}
    for candidate, warnings in translated:
        # A warning that all candidates get says nothing against one of them.
        own = warnings - set.intersection(*(others for _, others in translated))
        text = digest(candidate.source.read_bytes())
        if own:
            candidate.drop("does not fit", min(own))
        elif (first := firsts.setdefault(text, candidate)) is not candidate:
            candidate.drop("duplicate", "the same code as " + " ".join(first.macros + first.hints))
        flags = [flag for flag in candidate.flags if not flag.startswith("-I")]
        candidate.build_key = digest(text, headers, flags, plan["link_flags"])
        candidate.key = digest(candidate.build_key, plan["arguments"], plan["kernels"])
    return candidates


class OtherDeviceError(Exception):
    """The results so far are from another kind of GPU."""


class Search:
    def __init__(self, plan: dict[str, Any], options: argparse.Namespace) -> None:
        self.plan, self.options = plan, options
        self.results: Path = options.output or FOLDER / plan["results"]
        self.candidates = load_candidates(plan)
        self.processes = Processes()
        self.device = ""
        self.kernel_names: set[str] = set()
        """Each way to name the kernels that were launched."""

    def having(self, status: str) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.status == status]

    def ranking(self) -> list[Candidate]:
        return sorted(self.having("measured"), key=lambda candidate: candidate.us)

    @staticmethod
    def subject_of(search: dict[str, Any]) -> tuple[Any, ...]:
        return search["arch"], search.get("function") or "", search.get("sizes") or {}

    def earlier_searches(self) -> list[dict[str, Any]]:
        """Return what the results' file holds, unless it is from no search of this source."""
        if not self.results.exists():
            return []
        try:
            earlier = json.loads(self.results.read_bytes()) if self.results.is_file() else {}
            kind, version, source = (earlier.pop(key) for key in ("format", "version", "source"))
            # A file of version 1 is one search.
            searches: Any = {1: [earlier], self.plan["version"]: earlier.get("searches")}[version]
            is_own = kind == FORMAT and all(
                {"arch", "device", "best"} <= search.keys()
                and all(each.keys() >= RESUMED_KEYS for each in search["candidates"])
                for search in searches
            )
        except (ValueError, KeyError, TypeError, AttributeError):
            is_own = False
        if not is_own:
            fail(f"'{self.results}' is no tuning file of this version; remove it, or name another")
        if source != self.plan["source"]:
            fail(f"'{self.results}' is for '{source}'; remove it, or name another")
        return list(searches)

    def is_own(self, search: dict[str, Any]) -> bool:
        return self.subject_of(search) == self.subject_of(self.plan)

    def earlier_results(self) -> dict[str, Any]:
        return next(filter(self.is_own, self.earlier_searches()), {"best": None, "candidates": []})

    def resume(self) -> None:
        earlier = self.earlier_results()
        known = {entry["key"]: entry for entry in earlier["candidates"]}
        for candidate in self.having("waiting"):
            # Other failures may have been the machine's, and are quick to find again.
            entry = known.get(candidate.key)
            if entry and entry["status"] in ("measured", "timed out"):
                candidate.drop(entry["status"], entry["detail"])
                candidate.runs_us, self.device = entry["runs_us"], earlier["device"]
        if kept := len(self.having("measured") + self.having("timed out")):
            say(f"keeping {kept} results of '{self.results}'")

    def save(self, is_complete: bool = False) -> None:
        ranking = self.ranking()
        if self.earlier_results()["best"] and not ranking:
            return
        best = ranking[0].to_json() if ranking else None
        search = {name: self.plan[name] for name in ("arch", "function", "sizes")} | {
            "device": self.device,
            "complete": is_complete,
            "best": best and {name: best[name] for name in ("macros", "hints", "us")},
            "candidates": [candidate.to_json() for candidate in self.candidates],
        }
        others = [each for each in self.earlier_searches() if not self.is_own(each)]
        contents = {
            "format": FORMAT,
            "version": self.plan["version"],
            "source": self.plan["source"],
            "searches": [*others, search],
        }
        # A link keeps pointing at the file.
        results = self.results.resolve()
        with tempfile.TemporaryDirectory(prefix=".tile2cu-", dir=results.parent) as scratch:
            partial = Path(scratch, results.name)
            partial.write_text(json.dumps(contents, indent=1) + "\n")
            partial.replace(results)

    def compile(self, candidate: Candidate) -> None:
        partial = candidate.program.with_suffix(f".{os.getpid()}.partial")
        flags = [flag.replace("{folder}", str(FOLDER)) for flag in candidate.flags]
        command = [self.options.nvcc, *flags, str(candidate.source), "-o", str(partial)]
        status, output = self.processes.run(command + self.plan["link_flags"], COMPILE_SECONDS)
        if status == 0:
            partial.replace(candidate.program)
        elif not self.processes.is_stopped:
            candidate.drop("not compiled", essence(output))

    def build(self, candidates: list[Candidate]) -> None:
        missing = [candidate for candidate in candidates if not candidate.program.exists()]
        if missing and not shutil.which(self.options.nvcc):
            fail(f"cannot find '{self.options.nvcc}'; give --nvcc, or use --build-only elsewhere")
        (FOLDER / "programs").mkdir(exist_ok=True)
        with ThreadPoolExecutor(self.options.jobs) as pool:
            try:
                jobs = {pool.submit(self.compile, candidate): candidate for candidate in missing}
                for done, job in enumerate(as_completed(jobs), 1):
                    job.result()
                    problem = jobs[job] if jobs[job].status == "not compiled" else ""
                    say(f"compiled {done}/{len(missing)} {problem}".rstrip())
            except BaseException:
                self.processes.stop()
                pool.shutdown(cancel_futures=True)
                raise

    def counts(self, kernel: str) -> bool:
        plain = kernel.partition("<")[0]
        names = {kernel, plain, plain.rpartition("::")[2]}
        self.kernel_names |= names
        return not self.plan["kernels"] or not names.isdisjoint(self.plan["kernels"])

    def run(self, candidate: Candidate) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            profile = Path(scratch) / "profile.json"
            command = [str(candidate.program), *self.plan["arguments"]]
            seconds = self.plan["timeout"]
            status, output = self.processes.run(command, seconds, TILE2CU_PROFILE_JSON=str(profile))
            if status is None:
                return candidate.drop("timed out", f"after {seconds} s")
            if status != 0:
                end = f"exit status {status}" if status > 0 else signal.strsignal(-status)
                return candidate.drop("failed", f"{end}; {essence(output)}".rstrip("; "))
            if not profile.exists():
                return candidate.drop("failed", "it ended without running its exit handlers")
            records = json.loads(profile.read_text(errors="replace"))["kernels"]
        if broken := [record["kernel"] for record in records if record["failed"]]:
            return candidate.drop("failed", f"a launch of {broken[0]} failed")
        timed = [record for record in records if "us" in record and self.counts(record["kernel"])]
        if not timed:
            return candidate.drop("failed", "it launched no kernel that counts, outside a graph")
        earlier, self.device = self.device, timed[0]["device"]
        if earlier not in ("", self.device):
            raise OtherDeviceError(earlier)
        candidate.status = "measured"
        candidate.runs_us.append(round(sum(record["us"] for record in timed), 3))
        return None

    def run_all(self, candidates: list[Candidate], label: str) -> None:
        self.build(candidates)
        ready = [candidate for candidate in candidates if candidate.status != "not compiled"]
        for done, candidate in enumerate(ready, 1):
            self.run(candidate)
            self.save()
            say(f"{label} {done:>{len(str(len(ready)))}}/{len(ready)} {candidate}")

    def finalists(self) -> list[Candidate]:
        leaders = self.ranking()[:FINALISTS]
        close = [each for each in leaders if each.us <= FINALIST_MARGIN * leaders[0].us]
        return [each for each in close if len(each.runs_us) < self.plan["runs"]]

    def measure(self) -> None:
        # One run shows whether this is the kind of GPU that earlier results are from.
        self.run_all(self.having("waiting") or self.ranking()[:1], "ran")
        while finalists := self.finalists():
            self.run_all(finalists, "again")

    def search(self) -> None:
        self.resume()
        try:
            self.measure()
        except OtherDeviceError as earlier:
            say(f"the earlier results are from {earlier}; starting over on {self.device}")
            self.candidates = load_candidates(self.plan)
            self.measure()
        self.save(is_complete=True)
        ranking = self.ranking()
        for name in self.plan["kernels"] if self.kernel_names else []:
            if name not in self.kernel_names:
                say(f"tile2cu: warning: --kernel {name} names no kernel that was timed")
        if not ranking:
            fail("no candidate could be measured")
        print(f"The fastest of {len(ranking)} that ran on {self.device}:")
        print(*ranking[:10], f"Build with --tuning {self.results}", sep="\n")


def interrupt(*_: object) -> NoReturn:
    # The terminal and tile2cu both pass an interruption on.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def main() -> int:
    nvcc = os.environ.get("CUDACXX") or shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", dest="output", type=Path, help="the results; else in this folder")
    parser.add_argument("--build-only", action="store_true", help="compile, and measure elsewhere")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--nvcc", default=nvcc)
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs takes a number from 1 up")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, interrupt)
    try:
        search = Search(json.loads((FOLDER / "plan.json").read_text()), options)
        for candidate in search.candidates:
            if candidate.status != "waiting":
                say(f"dropped {candidate}")
        search.build(search.having("waiting")) if options.build_only else search.search()
    except KeyboardInterrupt:
        say("interrupted; the same command goes on from here")
        return 130
    except OSError as error:
        fail(str(error))
    return 0


if __name__ == "__main__":
    sys.exit(main())

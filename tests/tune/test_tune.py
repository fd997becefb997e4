"""tile2cu tune and --tuning. fake_nvcc.sh makes up the times, so nothing is measured here."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.driver.support import DriverTest

NVCC = str(Path(__file__).with_name("fake_nvcc.sh"))
WARPS = "num_worker_warps_per_cta"
PROGRAM = """static_assert(SIZE != 3, "three is too few");
__tile_global__ void put(int* out) { *out = SIZE; }
int main() { put<<<1>>>(nullptr); }
"""
# As much of libcuda as it takes to be found as a GPU of compute capability 8.0.
DRIVER = """extern "C" int cuInit(unsigned) { return 0; }
extern "C" int cuDeviceGet(int*, int) { return 0; }
extern "C" int cuDeviceGetAttribute(int* value, int which, int) {
  *value = which == 75 ? 8 : 0;
  return 0;
}
"""


class Tune(DriverTest):
    def setUp(self):
        super().setUp()
        self.write("a.cu", PROGRAM)

    def measure(self, *arguments, **variables):
        command = [sys.executable, "work/measure.py", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=os.environ | variables, **pipes)

    def finish(self, process, status=0):
        output = process.communicate(timeout=300)[0]
        self.assertEqual(process.returncode, status, output)
        return output

    def results(self, path="work/a.tuning.json"):
        return json.loads((self.folder / path).read_text())

    def search(self, path="work/a.tuning.json"):
        [only] = self.results(path)["searches"]
        return only

    def take_runs(self):
        runs = (self.folder / "runs").read_text().split()
        (self.folder / "runs").unlink()
        return runs

    def wait_for_run(self, size):
        runs, deadline = self.folder / "runs", time.monotonic() + 120
        while not runs.exists() or size not in runs.read_text().split():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)

    def test_on_this_machine_and_then_with_the_result(self):
        self.write("driver.cpp", DRIVER)
        subprocess.run(
            ["c++", "-shared", "driver.cpp", "-o", "libcuda.so.1"], cwd=self.folder, check=True
        )
        call = f"tune a.cu -DSIZE=8,16 --hint {WARPS}=2,40 --kernel put -- --quick".split()
        result = self.tile2cu(*call, CUDACXX=NVCC, LD_LIBRARY_PATH=str(self.folder))
        self.assertIn("Build with --tuning a.tuning.json", result.stdout)
        self.assertIn("--quick", self.take_runs())
        results = self.search("a.tuning.json")
        self.assertEqual(results["best"], {"macros": {"SIZE": "16"}, "hints": {WARPS: 2}, "us": 64})
        self.assertEqual(
            (self.results("a.tuning.json")["version"], results["arch"], results["complete"]),
            (2, "sm_80", True),
        )
        outcomes = [(each["status"], len(each["runs_us"])) for each in results["candidates"]]
        self.assertEqual(
            outcomes, [("measured", 1), ("does not fit", 0), ("measured", 3), ("does not fit", 0)]
        )

        tuned = ["a.cu", "--tuning", "a.tuning.json"]
        self.assertEqual(self.tile2cu(*tuned, "--arch=sm_80", "-o", "out.cu", "-MD").stderr, "")
        for part in ["*out = 16;", "__launch_bounds__(64)"]:
            self.assertIn(part, (self.folder / "out.cu").read_text())
        self.assertIn("a.tuning.json", (self.folder / "out.cu.d").read_text())
        overridden = self.tile2cu(*tuned, "-DSIZE=5", f"--hint=put:{WARPS}=3")
        for part in ["*out = 5;", "__launch_bounds__(96)"]:
            self.assertIn(part, overridden.stdout)
        self.assertIn("-DSIZE=5 overrides SIZE=16", overridden.stderr)
        self.assertIn("was tuned for sm_80", overridden.stderr)

    def test_failures_interruption_and_another_device(self):
        call = "tune a.cu -DSIZE=8,1,2,3,4,16,16 --prepare work --timeout 3 --runs 1"
        self.tile2cu(*call.split())
        self.finish(self.measure("--build-only", CUDACXX=NVCC))
        self.assertFalse((self.folder / "runs").exists())

        process = self.measure(CUDACXX=NVCC, HANGING="16")
        self.wait_for_run("16")
        process.send_signal(signal.SIGINT)
        self.assertIn("interrupted", self.finish(process, 130))
        self.assertEqual(self.take_runs(), ["8", "1", "2", "16"])
        self.assertEqual(
            (self.search()["complete"], self.search()["best"]["macros"]), (False, {"SIZE": "8"})
        )

        self.finish(self.measure(CUDACXX=NVCC))
        self.assertEqual(self.take_runs(), ["1", "16"])
        expected = [
            ("measured", ""),
            ("failed", "exit status 3; wrong result"),
            ("timed out", "after 3 s"),
            ("refused", "three is too few"),
            ("not compiled", "too much of everything"),
            ("measured", ""),
            ("duplicate", "SIZE=16"),
        ]
        for candidate, (status, detail) in zip(self.search()["candidates"], expected, strict=True):
            self.assertEqual(candidate["status"], status)
            self.assertIn(detail, candidate["detail"])
        # Without --kernel, all kernels count.
        self.assertEqual(self.search()["best"]["us"], 32 + 64 + 8000)

        output = self.finish(self.measure(CUDACXX=NVCC, DEVICE="Model B"))
        self.assertIn("starting over on Model B", output)
        self.assertLessEqual({"8", "16"}, set(self.take_runs()))

        for notes, message in (
            ({}, "is no tuning file"),
            (self.results() | {"source": "b.cu"}, "is for 'b.cu'"),
        ):
            self.write("notes.json", json.dumps(notes))
            self.assertIn(message, self.finish(self.measure("-o", "notes.json"), 1))
            self.assertEqual(self.results("notes.json"), notes)

    def test_the_users_files_stay(self):
        def prepare(folder, status):
            return self.tile2cu(
                "tune",
                "a.cu",
                "-DSIZE=8,16",
                "--kernel=put",
                "--kernel=pot",
                "--prepare",
                folder,
                status=status,
            ).stderr

        def contents():
            return {name: (self.folder / name).read_bytes() for name in self.files()}

        def assert_refused(folder, message):
            before = contents()
            self.assertIn(message, prepare(folder, 1))
            self.assertEqual(contents(), before)

        for name in ("measure.py", "plan.json", "checksums.txt"):
            self.write(f"bench/{name}", "mine")
            assert_refused("bench", "holds other files")
        assert_refused("a.cu", "is a file")

        prepare("work", 0)
        for name in ("measure.py", "candidates/0.cu", "candidates/2.cu", "include/cuda_tile.h"):
            self.write(f"work/{name}", "mine")
            assert_refused("work", f"work/{name}' is not as tile2cu tune wrote it")
            (self.folder / "work" / name).unlink()
        (self.folder / "work/candidates/2.log").symlink_to("../../a.cu")
        assert_refused("work", "is not as tile2cu tune wrote it")
        (self.folder / "work/candidates/2.log").unlink()

        others = [
            self.write(f"work/{name}", "mine") for name in ("input.bin", ".a.tuning.json.partial")
        ]
        (self.folder / "work/a.tuning.json").symlink_to("../kept.json")
        prepare("work", 0)
        self.assertIn("--kernel pot names no kernel", self.finish(self.measure(CUDACXX=NVCC)))
        self.assertEqual([path.read_text() for path in others], ["mine"] * 2)
        self.assertTrue(self.search("kept.json")["complete"])

    def test_the_folder_compiles_without_the_sources(self):
        self.write("project/near.h", "constexpr int kNear = 1;\n")
        self.write("project/include/far.h", "constexpr int kFar = 2;\n")
        self.write(
            "project/a.cu",
            f'#include "near.h"\n#include <far.h>\n{PROGRAM}int sum = kNear + kFar;\n',
        )
        self.tile2cu(
            "tune", "project/a.cu", "-Iproject/include", "-DSIZE=3,8", "--prepare", "first"
        )
        shutil.rmtree(self.folder / "project")
        (self.folder / "first").rename(self.folder / "work")
        self.assertIn("compiled 1/1\n", self.finish(self.measure("--build-only")))
        self.assertEqual(len(list(self.folder.glob("work/programs/*"))), 1)

    def test_without_lists_it_tries_the_next_best_plans(self):
        self.tile2cu("tune", "a.cu", "-DSIZE=int{(1,16)}", "-DT=pair<int,int>", "--prepare", "work")
        plan = self.results("work/plan.json")
        first, *others = ([*each["macros"], *each["hints"]] for each in plan["candidates"])
        self.assertEqual(first, [])
        self.assertIn([f"put:{WARPS}=2"], others)

    def test_sizes_are_added_to_a_file_of_version_1(self):
        best = {"macros": {"SIZE": "8"}, "hints": {}, "us": 5.0}
        tried = best | {"status": "measured", "detail": "", "runs_us": [5.0], "key": "0"}
        old = {
            "arch": "sm_90a",
            "device": "Model A",
            "complete": True,
            "best": best,
            "candidates": [tried],
        }
        self.write(
            "kept.json",
            json.dumps({"format": "tile2cu-tuning", "version": 1, "source": "a.cu"} | old),
        )
        for size, values in ((100, "8,16"), (5000, "20,24"), (100, "8,16")):
            self.tile2cu(
                *f"tune a.cu -DSIZE={values} --size run:n={size} --kernel put".split(),
                "--prepare",
                "work",
            )
            self.finish(self.measure("-o", "kept.json", CUDACXX=NVCC))
        first, *others = self.results("kept.json")["searches"]
        self.assertEqual(first, old)
        found = [
            (each["function"], each["sizes"], each["best"]["macros"]["SIZE"]) for each in others
        ]
        self.assertEqual(found, [("run", {"n": 5000}, "20"), ("run", {"n": 100}, "16")])

    def test_wrong_calls(self):
        for call, message in {
            "tune a.cu -DSIZE=8,16 --size put:n=many": "--size takes a function",
            "tune a.cu -DSIZE=8, --prepare w": "lists an empty value",
            "tune a.cu --hint stage=1,2 --prepare w": "unknown hint 'stage'",
            "tune a.cu -DSIZE=1,2 --arch sm_80,sm_90a": "one architecture",
            "tune a.cu -DSIZE=1,2 --runs 0": "from 1 up",
            "a.cu --hint stages=1,2": "lists are for tile2cu tune",
            "build a.cu -o a --prepare w": "is for tile2cu tune",
        }.items():
            self.assertIn(message, self.tile2cu(*call.split(), status=2).stderr)
        self.assertIn(
            "holds other files",
            self.tile2cu("tune", "a.cu", "-DSIZE=1,2", "--prepare", ".", status=1).stderr,
        )
        self.assertIn(
            "names no tile kernel",
            self.tile2cu("a.cu", "-DSIZE=1", "--hint=get:stages=2", status=1).stderr,
        )
        self.assertEqual(self.files(), ["a.cu"])

    def test_bad_tuning_files(self):
        head = {"format": "tile2cu-tuning", "version": 1}
        for contents, message in [
            ("{", "not JSON"),
            ("[]", "no result of tile2cu tune"),
            (json.dumps(head | {"version": 3}), "reads versions 1 and 2"),
            (json.dumps(head | {"best": None}), "no candidate has been measured"),
            (json.dumps(head | {"best": {"macros": {"A": []}}}), "'A' must be"),
            (json.dumps(head | {"best": {"macros": {}, "hints": {"speed": 9}}}), "unknown hint"),
        ]:
            self.write("t.json", contents)
            self.assertIn(message, self.tile2cu("a.cu", "--tuning", "t.json", status=1).stderr)

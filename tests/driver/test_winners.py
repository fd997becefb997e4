"""A tuning file with several winners: the program chooses among them as it runs."""

import json

from tests.driver.support import DriverTest

WARPS = "num_worker_warps_per_cta"
KERNELS = """#pragma once
#include <tile2cu/tile.h>
#ifndef TILE
#define TILE 8
#endif
#define HALF (TILE / 2)
namespace images {
constexpr int kTile = 2 * HALF, kOther = 1000;
using Lanes = ct::tile<int, ct::shape<kTile>>;
// It has the name of one of the language's functions.
__tile__ int sum(Lanes lanes) { return ct::sum(lanes); }
__tile_global__ void count(int* out, int n) { out[ct::bid().x] = sum(ct::ones<Lanes>()); }
}  // namespace images
"""
PROGRAM = """#include <cstdio>
#include "kernels.h"
int calls = 0;
struct Job { int* out; };
extern "C" int run(Job job, int n) {
  ++calls;
  const int blocks = (n + TILE - 1) / TILE;
  images::count<<<blocks, 1>>>(job.out, n);
  cudaDeviceSynchronize();
  return blocks * images::kOther + job.out[0];
}
int main() {
  Job job;
  cudaMallocManaged(&job.out, 8192);
  for (int n : {10, 90, 700, 5000}) printf("%d ", run(job, n));
  printf("%d %d", calls, __LINE__);
}
"""


def search(function, n, macros=(), hints=(), arch="sm_90a"):
    best = {"macros": dict(macros), "hints": dict(hints)}
    return {"arch": arch, "function": function, "sizes": {"n": n} if n else {}, "best": best}


class Winners(DriverTest):
    def setUp(self):
        super().setUp()
        self.write("kernels.h", KERNELS)
        self.write("a.cu", PROGRAM)

    def tuned(self, searches, *arguments, status=0):
        self.write(
            "t.json", json.dumps({"format": "tile2cu-tuning", "version": 2, "searches": searches})
        )
        return self.tile2cu(*arguments, "a.cu", "--tuning", "t.json", status=status)

    def by_size(self):
        return [
            search("run", n, {"TILE": tile}, {f"count:{WARPS}": warps})
            for n, tile, warps in ((16, 4, 5), (128, 32, 2), (4096, 512, 3))
        ]

    def test_a_host_function_takes_the_nearest_macros_and_hints(self):
        for machine in ("emulator", "reference"):
            result = self.tuned(self.by_size(), "run", "--on", machine)
            self.assertEqual((result.stdout, result.stderr), ("3004 3032 22032 10512 4 16", ""))
        text = self.tuned(self.by_size()).stdout
        for name, threads in (("count", 160), ("count_tuned1", 64), ("count_tuned2", 96)):
            self.assertIn(f"__launch_bounds__({threads}) void {name}_kernel", text)
        self.assertEqual(
            self.tuned(self.by_size(), "run", "--on=reference", "-DTILE=16").stdout,
            "1016 6016 44016 313016 4 16",
        )

    def test_the_architecture_comes_first(self):
        searches = [search("run", 10, {"TILE": 4}), search("run", 5000, {"TILE": 64}, arch="sm_80")]
        for targets, first in (
            ("sm_90a,sm_80", "3004"),
            ("sm_80,sm_90a", "1064"),
            ("sm_80", "1064"),
        ):
            self.assertEqual(
                self.tuned(searches, "run", "--on=emulator", "--arch", targets).stdout.split()[0],
                first,
            )

    def test_a_kernels_launcher_takes_the_nearest_hints(self):
        searches = [search("count", 16, hints={WARPS: 2}), search("count", 4096, hints={WARPS: 3})]
        self.assertEqual(
            self.tuned(searches, "run", "--on=emulator").stdout, "2008 12008 88008 625008 4 16"
        )
        text = " ".join(self.tuned(searches).stdout.split())
        self.assertIn("__launch_bounds__(96) void count_tuned1_kernel", text)
        self.assertIn("nearest_winner({double(n)}, {{0, {16}}, {0, {4096}}})", text)
        self.assertIn("case 1: return launch(Tuned<1, Kernel<", text)
        self.assertRegex(
            self.tuned(searches, "run", "--on=emulator", "--profile").stderr, r"launches +4\n"
        )

    def test_hints_for_each_target(self):
        searches = [search("", 0, hints={WARPS: 2}), search("", 0, hints={WARPS: 3}, arch="sm_80")]
        text = self.tuned(searches, "--arch=sm_90a,sm_80").stdout
        self.assertIn("__launch_bounds__(64) void count_kernel_sm_90a", text)
        self.assertIn("__launch_bounds__(96) void count_kernel_sm_80", text)

    def test_what_cannot_be_chosen(self):
        kernel = [search("count", 16, {"TILE": 4}), search("count", 4096, {"TILE": 64})]
        self.assertRegex(
            self.tuned(kernel, status=1).stderr, "kernels.h:12:.* on which its grid may depend"
        )
        for old, new, message in (
            ("int calls = 0;", "int calls = TILE;", "a.cu:3:.* its own copy of this variable"),
            ("++calls;", "static int own = 0;", "a.cu:6:.* its own copy of this variable"),
            (
                "int calls = 0;",
                "#if TILE > 8\n#endif\nint calls;",
                "a.cu:3:.* this condition would hold for all",
            ),
            ("int n) {\n  ++", "int m) {\n  int n = ++", "a.cu:5:.* chooses by 'n'"),
        ):
            self.write("a.cu", PROGRAM.replace(old, new))
            self.assertRegex(self.tuned(self.by_size(), status=1).stderr, message)

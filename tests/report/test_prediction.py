"""The cost model as explain shows it: counts that can be checked by hand, plans, and bottlenecks."""

import json
import re
from pathlib import Path

from tests.driver.support import DriverTest

BOTTLENECKS = Path(__file__).with_name("bottlenecks.cu")
CASES = re.findall(
    r"// (.*) \| (.*) \| ([\d.]+)\n(?:[#\[].*\n)*__tile_global__ void (\w+)",
    BOTTLENECKS.read_text(),
)
KERNELS = """#include <cuda_fp16.h>
#include <tile2cu/tile.h>
namespace ct = cuda::tiles;
namespace tx = tile2cu;
template <int Rows, int Columns, class T>
__tile__ auto tiles(T* data, int n) {
  return ct::partition_view{ct::tensor_span{data, ct::extents{n, n}}, ct::shape<Rows, Columns>{}};
}
__tile_global__ void matmul(const __half* __restrict__ a, const __half* __restrict__ b, float* __restrict__ c, int n) {
  auto sum = ct::zeros<ct::tile<float, ct::shape<128, 256>>>();
  for (int k : ct::irange(0, n / 64))
    sum = ct::mma(tiles<128, 64>(a, n).load(ct::bid().x, k), tiles<64, 256>(b, n).load(k, ct::bid().y), sum);
  tiles<128, 256>(c, n).store(sum, ct::bid().x, ct::bid().y);
}
__tile_global__ void scale(const float* __restrict__ in, float* __restrict__ out, int n) {
  tiles<8, 128>(out, n).store(tiles<8, 128>(in, n).load(ct::bid().x, ct::bid().y) * 2.0f, ct::bid().x, ct::bid().y);
}
__tile_global__ void polynomial(const double* __restrict__ in, double* __restrict__ out, int n, int depth) {
  ct::tile<double, ct::shape<2, 64>> weights[36];
#pragma unroll
  for (int t = 0; t < 36; ++t) weights[t] = tiles<2, 64>(in, n).load(t, ct::bid().x);
  for (int k = 0; k < depth; ++k) {
    auto x = tiles<2, 64>(in, n).load(36 + k, ct::bid().x), sum = weights[0];
#pragma unroll
    for (int t = 1; t < 36; ++t) sum = sum * x + weights[t];
    tiles<2, 64>(out, n).store(sum, k, ct::bid().x);
  }
}
"""


class Prediction(DriverTest):
    def kernels(self, source, *flags):
        result = self.tile2cu("explain", source, "--json", "--no-ptxas", *flags)
        return {each["name"]: each["variants"] for each in json.loads(result.stdout)["kernels"]}

    def test_loops_limits_and_plans(self):
        self.write("a.cu", KERNELS)
        kernels = self.kernels("a.cu")
        matmul, scale, polynomial = (variants[0]["prediction"] for variants in kernels.values())

        (loop,) = (each for each in matmul["loops"] if each["location"]["line"] == 11)
        self.assertEqual((loop["limit"], loop["is_assumed"]), ("tensor cores", True))
        self.assertEqual(matmul["multiply_adds"], 128 * 256 * 64 * loop["iterations"])
        # At 2048 multiply-adds in a cycle, an iteration takes 1024.
        self.assertTrue(1024 <= loop["cycles"] < 1600, loop)
        self.assertEqual(matmul["memory_bytes"], 128 * 256 * 4)
        self.assertEqual((scale["limit"], scale["memory_bytes"]), ("global memory", 2 * 4096))
        self.assertEqual(matmul["bottlenecks"] + scale["bottlenecks"], [])

        # One warp, as for one such tile, would need 288 registers for the weights alone.
        plans = {plan["warps"]: plan for plan in polynomial["plans"]}
        self.assertTrue(plans[1]["spills"])
        (chosen,) = (plan for plan in polynomial["plans"] if plan["is_chosen"])
        self.assertFalse(chosen["spills"])
        threads = {variant["threads"] for variant in kernels["polynomial"]}
        self.assertEqual(threads, {32 * chosen["warps"]})

        text = " ".join(self.tile2cu("explain", "a.cu", "--no-ptxas").stdout.split())
        self.assertRegex(
            text, r"a.cu:11 16 iterations, assumed \d+ cycles each .* limited by tensor cores"
        )

    def test_the_suggested_edits_work(self):
        self.assertEqual(len(CASES), BOTTLENECKS.read_text().count("__tile_global__"))
        before, after = self.kernels(BOTTLENECKS), self.kernels(BOTTLENECKS, "-DEDITED")
        for cause, remedy, growth, name in CASES:
            with self.subTest(name):
                slow, fast = before[name][0]["prediction"], after[name][0]["prediction"]
                remedies = {each["cause"]: each["remedy"] for each in slow["bottlenecks"]}
                self.assertIn(remedy, remedies.get(cause, ""), slow["bottlenecks"])
                self.assertEqual(fast["bottlenecks"], [])
                self.assertLess(fast["cycles"] / float(growth), slow["cycles"] / 1.25)

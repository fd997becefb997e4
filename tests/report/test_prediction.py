"""The cost model as explain shows it: cycles, plans and bottlenecks."""

import json
import re
from pathlib import Path

from tests.driver.support import DriverTest

BOTTLENECKS = Path(__file__).with_name("bottlenecks.cu")
CASES = re.findall(
    r"// (.*) \| (.*) \| ([\d.]+)\n(?:[#\[].*\n)*__tile_global__ void (\w+)",
    BOTTLENECKS.read_text(),
)
KERNELS = Path(__file__).with_name("predicted.cu")


class Prediction(DriverTest):
    def kernels(self, source, *flags):
        result = self.tile2cu("explain", source, "--json", "--no-ptxas", *flags)
        return {each["name"]: each["variants"] for each in json.loads(result.stdout)["kernels"]}

    def test_loops_limits_and_plans(self):
        kernels = self.kernels(KERNELS)
        matmul, scale, polynomial = (variants[0]["prediction"] for variants in kernels.values())

        (loop,) = (each for each in matmul["loops"] if each["is_assumed"])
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

        text = " ".join(self.tile2cu("explain", KERNELS, "--no-ptxas").stdout.split())
        self.assertRegex(
            text,
            r"predicted.cu:\d+ 16 iterations, assumed \d+ cycles each .* limited by tensor cores",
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

"""What tile2cu explain says of kernels.cu, held against the source and the generated code."""

import json
import os
import re
import subprocess
from functools import cache
from pathlib import Path

from tests.driver.support import KERNEL, TILE2CU, DriverTest

SOURCE = Path(__file__).with_name("kernels.cu")


def line_of(text):
    return SOURCE.read_text().partition(text)[0].count("\n") + 1


@cache
def output(*arguments):
    return subprocess.run(
        [TILE2CU, *arguments, SOURCE], capture_output=True, text=True, check=True
    ).stdout


def variant(kernel, name="fast"):
    report = json.loads(output("explain", "--json"))
    assert (report["format"], report["version"]) == ("tile2cu-explain", 1)
    (found,) = (each for each in report["kernels"] if each["name"] == kernel)
    return next(each for each in found["variants"] if each["name"] == name)


class Explain(DriverTest):
    def test_an_issuer_hands_over_sums_in_tensor_memory(self):
        report = json.loads(output("explain", "--json", "--no-ptxas", "--arch", "sm_100f"))
        fast = next(each for each in report["kernels"] if each["name"] == "matmul")["variants"][0]
        self.assertEqual([role["name"] for role in fast["roles"] if role["is_issuer"]], ["issuer"])
        rings = [(ring["buffers"], ring["in_tensor_memory"]) for ring in fast["rings"]]
        self.assertEqual(rings, [(["a_tile", "b_tile"], False), (["acc"], True)])

    def test_roles_rings_and_buffers(self):
        fast = variant("matmul")
        roles = [(role["name"], role["first_warp"], role["warps"]) for role in fast["roles"]]
        self.assertEqual(roles, [("producer", 4, 1), ("consumers", 0, 4)])
        self.assertEqual(
            [(ring["stages"], ring["tma_bytes"]) for ring in fast["rings"]], [(3, 8192)]
        )
        buffers = {
            each["name"]: (each["bytes"], each["location"]["line"]) for each in fast["buffers"]
        }
        self.assertEqual(buffers["a_tile"], (3 * 64 * 32 * 2, line_of("auto a_tile")))
        self.assertEqual(buffers["b_tile"], (3 * 64 * 32 * 2, line_of("auto b_tile")))
        self.assertEqual(fast["missed_paths"], [])

    def test_many_tests_of_alignment_are_spelled_out(self):
        names = [f"array_{number}" for number in range(12)]
        self.write(
            "a.cu",
            "#include <cuda_tile.h>\n"
            f"__tile_global__ void fill({', '.join(f'int* {name}' for name in names)}) {{\n"
            "  auto each = ct::iota<ct::tile<int, ct::shape<1024>>>();\n"
            + "".join(f"  ct::store({name} + each, each);\n" for name in names)
            + "}\n",
        )
        report = json.loads(self.tile2cu("explain", "--json", "a.cu").stdout)
        tests = report["kernels"][0]["variants"][0]["aligned_if"].split(" && ")
        self.assertEqual(tests, [f"is_aligned({name}, 16)" for name in names])

    def test_offsets_are_those_of_the_shared_struct(self):
        checks = []
        for kernel, name in [("matmul", "fast"), ("matmul", "general"), ("relay", "fast")]:
            struct = f"tile2cu::runtime::{kernel}_kernels::{name.title()}Shared"
            checks.append(f"sizeof({struct}) == {variant(kernel, name)['shared_bytes']}")
            for buffer in variant(kernel, name)["buffers"]:
                checks.append(f"offsetof({struct}, {buffer['name']}) == {buffer['offset']}")
        self.assertGreater(len(checks), 9)
        self.write("checked.cu", output() + "".join(f"static_assert({each});\n" for each in checks))
        include = self.tile2cu("--include-dir").stdout.strip()
        flags = ["-std=c++20", f"-I{include}", "-arch=compute_90a", "-ptx", "checked.cu"]
        subprocess.run([os.environ.get("CUDACXX", "nvcc"), *flags], cwd=self.folder, check=True)

    def test_checks_are_the_launchers(self):
        launcher = " ".join(output().partition('launch(Kernel<"matmul">')[2].split())
        plain = re.search(r"if \((.*?) && block_count", launcher)[1]
        checks = variant("matmul")["checks"]
        self.assertEqual(" && ".join(checks[:-4]), plain)
        self.assertIn("is_aligned(a, 16)", checks)
        self.assertIn("TMA can describe b", checks[-3:])
        self.assertEqual(variant("matmul", "general")["checks"], [])
        aligned_if = variant("matmul")["aligned_if"]
        self.assertIn("is_aligned(c, 16)", aligned_if)
        self.assertIn(f"if ({aligned_if}) {{", launcher)

    def test_conversions_and_bank_conflicts(self):
        transpose = variant("transpose", "only")
        self.assertEqual(len(transpose["conversions"]), 1)
        self.assertEqual([each["kind"] for each in transpose["shared_accesses"]], ["write", "read"])
        (read,) = (each for each in variant("column")["shared_accesses"] if each["kind"] == "read")
        self.assertEqual(read["conflict_ways"], 32)

    def test_resources_come_from_ptxas(self):
        resources = variant("matmul")["resources"]
        self.assertGreater(resources["registers"], 32)
        self.assertEqual(
            (resources["spill_store_bytes"], resources["serialises_wgmma"]), (0, False)
        )
        self.assertEqual(resources["resident_warps"], 5 * resources["resident_blocks"])
        self.assertNotEqual(
            resources["registers"], variant("transpose", "only")["resources"]["registers"]
        )

    def test_spills_and_occupancy_for_each_target(self):
        self.write(
            "a.cu",
            """#include <cuda_tile.h>
            namespace ct = cuda::tiles;
            [[cutile::hint(0, num_worker_warps_per_cta = 32)]] __tile_global__ void keep(float* p) {
              auto places = p + ct::iota<ct::tile<int, ct::shape<1024 * 72>>>();
              auto all = ct::load(places);
              ct::store(places, all * ct::sum<0>(all));
            }""",
        )
        report = json.loads(self.tile2cu("explain", "a.cu", "--json", "--arch=sm_86").stdout)
        resources = report["kernels"][0]["variants"][0]["resources"]
        self.assertGreater(resources["spill_store_bytes"], 0)
        self.assertEqual((resources["registers"], resources["resident_blocks"]), (64, 1))
        self.assertEqual(resources["limited_by"], ["warps", "registers"])

    def test_the_programs_own_roles_channels_and_arrays(self):
        relay = variant("relay")
        self.assertEqual(relay["cluster"], 2)
        self.assertEqual(sorted(role["warps"] for role in relay["roles"]), [1, 2])
        self.assertEqual(
            [(ring["channel"], ring["stages"]) for ring in relay["rings"]], [("ready", 2)]
        )
        purposes = {each["name"]: (each["purpose"], each["bytes"]) for each in relay["buffers"]}
        self.assertEqual(purposes, {"ready": ("channel", 2048), "last": ("shared array", 1024)})

    def test_text(self):
        text = " ".join(output("explain", "--no-ptxas").split())
        for part in [
            f"matmul (kernels.cu:{line_of('void matmul')}), fast variant for sm_90a",
            f"kernels.cu:{line_of('auto a_tile')} a_tile 3 x f16[64x32] 12288 bytes at",
            f"kernels.cu:{line_of('the product')} 64 x 64 x 32 f16 wgmma",
            "The launcher takes it otherwise.",
            "32-way conflict",
            "channel ready",
        ]:
            self.assertIn(part, text)
        self.assertNotIn("ptxas", text)

    def test_without_nvcc_and_without_kernels(self):
        self.write("a.cu", KERNEL)
        result = self.tile2cu("explain", "a.cu", CUDACXX="missing-nvcc")
        self.assertIn("the report has no registers", result.stderr)
        self.assertIn("put (a.cu:1), only variant", result.stdout)
        self.write("empty.cu", "")
        self.assertIn("no tile kernel", self.tile2cu("explain", "empty.cu").stdout)

    def test_wrong_calls(self):
        self.write("a.cu", KERNEL)
        for call, message in {
            "a.cu --json": "is for tile2cu explain",
            "explain a.cu --json --html a.html": "goes with neither",
            "explain a.cu --html a.cu": "would overwrite the input",
            "explain a.cu --on emulator": "code for the GPU",
            "run a.cu --profile --on reference": "--profile is for the GPU",
        }.items():
            self.assertIn(message, self.tile2cu(*call.split(), status=2).stderr)
        self.assertEqual(self.files(), ["a.cu"])

"""Each kernel of missed_paths.cu gets its reason, and the suggested edit restores the path."""

import json
import re
from pathlib import Path

from tests.driver.support import DriverTest

SOURCE = Path(__file__).with_name("missed_paths.cu")
CASES = re.findall(
    r"// (sm_\w+) \| (.*) \| (.*) \| (.*)\n(?:.*\n)?__tile_global__ void (\w+)", SOURCE.read_text()
)
OTHERS = ("b", "order")
BORDER = """#include <tile2cu/tile.h>
using namespace tile2cu;
__tile_global__ void shift(span<const float, 2> in, span<float, 2> out) {
  int y = ct::bid().y * 16, x = ct::bid().x * 64;
  auto halo = load_at<ct::shape<18, 66>, border::mirror>(in, y - 1, x - 1);
  store_at(out, window<ct::shape<16, 64>>(halo, 2, 1), y, x);
}
"""
MOVED_HALO = """#include <tile2cu/tile.h>
using namespace tile2cu;
using Tile = ct::shape<32, 128>;
__tile_global__ void shift(span<const uint16_t, 2> in, span<uint16_t, 2> out, int right) {
  int y = ct::bid().y * 32, x = ct::bid().x * 128;
  auto halo = load_at<ct::shape<32, 129>>(in, y, x + right);
  store_at(out, ct::max(window<Tile>(halo, 0, 0), window<Tile>(halo, 0, 1)), y, x);
}
"""


def takes(variant, path):
    """Judge by the schedule itself, not by its list of missed paths."""
    accesses = variant["accesses"]
    loads = [each for each in accesses if each["kind"] == "load" and each["array"] not in OTHERS]
    stores = [each for each in accesses if each["kind"] == "store"]
    instructions = {product["instruction"] for product in variant["products"]}
    assert loads and stores
    return {
        "TMA load": all(load["method"] == "TMA" for load in loads),
        "TMA store": all(store["method"] == "TMA" for store in stores),
        "tensor cores": instructions in ({"wgmma"}, {"mma.sync"}),
        "wgmma": instructions == {"wgmma"},
        "vector accesses": all(load["bytes"] == 16 for load in loads),
        "pipelining": all(load["method"] == "cp.async" and load["stages"] > 1 for load in loads),
        "shared memory": not variant["uses_workspace"],
    }[path]


class MissedPaths(DriverTest):
    def variants(self, *flags):
        first, messages = {}, ""
        for arch in ["sm_90a", "sm_80"]:
            call = ["explain", SOURCE, "--json", "--no-ptxas", f"--arch={arch}", f"-DFOR_{arch}"]
            result = self.tile2cu(*call, *flags)
            for kernel in json.loads(result.stdout)["kernels"]:
                first[kernel["name"], arch] = kernel["variants"][0]
            messages += result.stderr
        return first, messages

    def test_a_border_is_no_missed_path(self):
        self.write("border.cu", BORDER)
        self.assertEqual(self.tile2cu("border.cu", "-Wmissed-fast-path").stderr, "")

    def test_a_halo_at_any_column_is_read_by_vectors(self):
        self.write("moved.cu", MOVED_HALO)
        report = json.loads(self.tile2cu("explain", "moved.cu", "--json", "--no-ptxas").stdout)
        fast = report["kernels"][0]["variants"][0]
        reads = {each["bytes"] for each in fast["shared_accesses"] if each["kind"] == "read"}
        self.assertEqual((reads, fast["missed_paths"]), ({16}, []))

    def test_reasons_and_edits(self):
        self.assertEqual(len(CASES), SOURCE.read_text().count("__tile_global__"))
        before, warnings = self.variants("-Wmissed-fast-path")
        after, quiet = self.variants("-DEDITED")
        self.assertNotIn("-Wmissed-fast-path", quiet)
        for arch, path, reason, remedy, name in CASES:
            with self.subTest(name):
                missed = before[name, arch]["missed_paths"]
                found = [
                    each for each in missed if each["path"] == path and reason in each["reason"]
                ]
                self.assertTrue(found, missed)
                self.assertIn(remedy, found[0]["remedy"])
                self.assertFalse(takes(before[name, arch], path))
                left = after[name, arch]["missed_paths"]
                self.assertTrue(takes(after[name, arch], path), left)
                self.assertNotIn(path, [each["path"] for each in left], left)

                place = "{file}:{line}:{column}".format(**found[0]["location"])
                text = f"no {path}: {found[0]['reason']} [-Wmissed-fast-path]"
                self.assertIn(f"{place}: warning: {text}\n", warnings)
                self.assertIn(f"{place}: note: {found[0]['remedy']}\n", warnings)

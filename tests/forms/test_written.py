"""The forms that are written out, in the files beside this one."""

import re
import subprocess
import unittest
from functools import cache
from pathlib import Path

from tests.forms.signature import TILE2CU, differences, fastest_variants, inner_loops, signature

FOLDER = Path(__file__).parent
variants = cache(lambda name: fastest_variants(FOLDER / f"{name}.cu"))


def overlaps(loop):
    """Whether threads compute right after a wait that leaves a product in flight."""
    is_in_flight = False
    for step in loop:
        if step["kind"] == "wgmma_wait":
            is_in_flight = step["pending"] > 0
        elif step["kind"] == "compute" and is_in_flight:
            return True
    return False


def loaded_ahead(variant):
    """The arrays with several stages, or with a first tile that is in registers before the loop."""
    staged = {each["array"] for each in variant["accesses"] if (each["stages"] or 1) > 1}
    outside = (step for role in variant["roles"] for step in role["steps"])
    return staged | {step["array"] for step in outside if step["kind"] == "load"}


class Written(unittest.TestCase):
    def test_attention_overlaps_a_product_with_the_softmax(self):
        self.assertEqual(len(variants("overlaps")), 6)
        for name, variant in variants("overlaps").items():
            loops = [loop for role in variant["roles"] for loop in inner_loops(role["steps"])]
            with self.subTest(name):
                self.assertTrue(any(map(overlaps, loops)))

    def test_loops_load_ahead(self):
        text = (FOLDER / "pipelined.cu").read_text()
        marked = re.findall(r"^// ahead: (.*)\n__tile_global__ void (\w+)", text, re.MULTILINE)
        self.assertEqual(len(marked), len(variants("pipelined")))
        for arrays, name in marked:
            ahead = loaded_ahead(variants("pipelined")[name])
            with self.subTest(name):
                self.assertEqual(set(arrays.split()) - ahead, set())

    def test_the_order_of_loads_leaves_one_conversion(self):
        first, last = (signature(variants("pairs")[f"transposed_{x}"]) for x in ("first", "last"))
        self.assertEqual(differences(first, last), [])
        self.assertLessEqual(first["conversion"], 1)

    def test_an_unrelated_product_leaves_a_sum_pipelined(self):
        lines = (FOLDER / "pairs.cu").read_text().splitlines()
        unrelated = {number for number, line in enumerate(lines, 1) if "ct::iota" in line}
        alone = signature(variants("pairs")["sums_alone"])
        after = signature(variants("pairs")["sums_after_product"], unrelated)
        self.assertEqual(differences(alone, after), [])
        self.assertIn("loop: copy_async a", " ".join(alone))

    def test_a_division_by_two_is_a_multiplication(self):
        text = subprocess.check_output([TILE2CU, FOLDER / "pairs.cu"], text=True)

        def code(name):
            start = text.index("{\n", text.index("__global__", text.index(f"{name}_kernels {{")))
            return re.sub(r"//.*", "", text[start : text.index("\n}\n", start)]).split()

        self.assertEqual(code("divides"), code("multiplies"))

"""The text of the IR holds all of a kernel: it reads back unchanged, and passes go on from it."""

import re
from itertools import pairwise

from tests.driver.support import DriverTest
from tests.emulated import ROOT

# Between them they have every kind of attribute.
PROGRAMS = (
    "examples/attention.cu",
    "examples/convolution.cu",
    "tests/acceptance/irregular/histogram.cu",
    "tests/acceptance/irregular/top_k.cu",
    "tests/acceptance/warps/per_thread.cu",
    "tests/programs/frontend/variables.cu",
    "tests/programs/roles/products.cu",
)


class Text(DriverTest):
    def dumps(self, program, *flags):
        """Return the name of each pass that ran, and the kernel after it."""
        include = f"-I{ROOT}/tests/acceptance"
        text = self.tile2cu(ROOT / program, include, "--dump-ir=all", *flags).stdout
        return re.findall(r"^// after (.*)\n(kernel (?s:.*?)^}\n)", text, re.MULTILINE)

    def after(self, name, text):
        return self.tile2cu(self.write("a.ir", text), f"--run-pass={name}").stdout

    def test_it_reads_back_unchanged(self):
        for program in PROGRAMS:
            with self.subTest(program):
                text = "".join(dict.fromkeys(kernel for _, kernel in self.dumps(program)))
                self.assertTrue(text)
                self.assertEqual(self.after("none", text).splitlines(), text.splitlines())

    def test_each_pass_makes_the_same_of_the_text(self):
        for arch in ("sm_90a", "sm_80"):
            dumps = self.dumps("tests/acceptance/base/matmul.cu", "--arch", arch)
            names = [name for name, _ in dumps]
            for (_, before), (name, wanted) in pairwise(dumps[: names.index("last-bounds") + 1]):
                with self.subTest(f"{name} for {arch}"):
                    self.assertEqual(self.after(name, before), wanted)

    def test_mistakes_are_located(self):
        for line, message in (
            ("%b: i32 = add %a, %c", "'c' is not defined"),
            ("%b: i33 = add %a, %a", "unknown type 'i33'"),
            ("%b: i32 = plus %a, %a", "unknown operation 'plus'"),
            ("%a: i32 = negate %a", "'a' is defined twice"),
            ("%b: f32 = add %a, %a", "the result has its operands' type"),
        ):
            self.write("a.ir", f"kernel k(%a: i32) {{\n\n  {line}  // here\n}}\n")
            errors = self.tile2cu("a.ir", "--run-pass=none", status=1).stderr
            self.assertRegex(errors, rf"a\.ir:3:1: error: .*{message}")

    def test_only_optional_passes_can_be_skipped(self):
        source = ROOT / "examples/matmul.cu"
        self.assertNotIn("tma_store", self.tile2cu(source, "--skip-pass=tma-stores").stdout)
        errors = self.tile2cu(source, "--skip-pass=layouts", status=2).stderr
        self.assertIn("the kernel needs the pass 'layouts'", errors)

"""Large programs, on which a cost that grows faster than the input would run into the timeout."""

import re

from tests.driver.support import DriverTest

TILE = "auto i = tile2cu::arange<256>();\nauto x = ct::load(values + i);\n"


class Growth(DriverTest):
    def kernel(self, body):
        head = "__tile_global__ void k(int* out, float* values, int n)"
        self.write("a.cu", f"#include <tile2cu/tile.h>\n{head} {{\n{body}\n}}\n")
        return self.tile2cu("a.cu").stdout

    def test_arms_are_written_flat(self):
        arms = "".join(f"if (n == {k}) out[{k}] = n; else\n" for k in range(1000))
        output = self.kernel(arms + "*out = 1;")
        self.assertEqual(len(re.findall(r"^  } else if \(n == ", output, re.MULTILINE)), 999)

    def test_nested_loops_get_their_barriers(self):
        heads = "".join(
            f"for (int j{k} = 0; j{k} < n; ++j{k}) {{ x += ct::load(values + i + j{k});\n"
            for k in range(32)
        )
        output = self.kernel(f"{TILE}{heads}ct::store(values + i, x);{'}' * 32}")
        self.assertIn("the writes to values are done", output)

    def test_local_array_takes_a_few_lines_for_each_element(self):
        output = self.kernel(
            "int bins[512] = {};\nfor (int j = 0; j < n; ++j) ++bins[out[j]];\n*out = bins[n];"
        )
        self.assertLess(len(output), 512 * 400)

    def test_long_code_is_indented(self):
        stores = "".join(f"out[{k}] = values[{k}] > 0 ? n : {k};\n" for k in range(4000))
        output = self.kernel(f"if (n > 0) {{\n{stores}}}")
        self.assertEqual(len(re.findall(r"^    // \d+: out\[", output, re.MULTILINE)), 4000)
        self.assertIn("\n  }\n}\n\n}  // namespace k_kernels\n", output)

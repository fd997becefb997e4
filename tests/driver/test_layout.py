"""How the output quotes the program, and lays out the lines that it rewrites."""

import re

from tests.driver.support import PROGRAMS, DriverTest


class Layout(DriverTest):
    def test_calls_are_quoted_and_lines_are_refilled(self):
        text = self.tile2cu(PROGRAMS / "helpers.cu").stdout
        first_kernel = text[text.index("__global__") :].partition("\n}\n")[0]
        quoted = re.findall(r"// (\d+): ", first_kernel)
        self.assertEqual(quoted, ["10", "11", "5", "6", "12"])
        self.assertIn(
            "void mix(const float* __restrict__ three_planes_of_colours, float* __restrict__ "
            "brightness_, float weight_of_red,\n"
            "         float weight_of_green, float weight_of_blue) {\n",
            text,
        )
        self.assertIn(
            "  (tile2cu::runtime::configure(dim3(1, 1, 1), 1),\n"
            "   mix(three_planes_of_colours, brightness, red / (red + green), "
            "green / (red + green), blue));\n",
            text,
        )

    def test_a_wrapped_quote_does_not_run_into_the_next(self):
        name = "a_name_that_takes_up_nearly_half_of_a_line_by_itself"
        self.write(
            "a.cu",
            "__tile__ int fourth(int x) {\n  int square = x * x;\n  return square * square;\n}\n"
            f"__tile_global__ void kernel(int* out, int {name}) {{\n"
            f"  *out = fourth({name}) + {name};\n}}\n",
        )
        quoted = re.findall(r"// (\d+): ", self.tile2cu("a.cu").stdout)
        self.assertEqual(quoted[:2], ["6", "2"])

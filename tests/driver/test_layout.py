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

"""--standalone, and the version that other output asks of the headers."""

import re
import shutil
import subprocess
from pathlib import Path

from tests.driver.support import KERNEL, NVCC, DriverTest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
FLAGS = ("-std=c++20", "-gencode=arch=compute_90a,code=compute_90a", "--expt-relaxed-constexpr")
USES_THE_LANGUAGE = """#include <cuda_fp16.h>
#include "kernel.h"
int main() {
  tx::image<float> image{nullptr, 4, 8};
  roots<<<1>>>(image.flipped(), ct::layout_right_padded_mapping{ct::extents{3, N}, 8}.stride(0));
}
"""
ITS_HEADER = """#include <tile2cu/tile.h>
namespace tx = tile2cu;
using Row = ct::tile<float, ct::shape<1, 8>>;
__tile__ Row helper(Row row) { return ct::sqrt(row); }
__tile__ float twice(float x) { return 2 * x; }
__tile_global__ void roots(tx::image<float> image, int n) {
  auto row = helper(tx::load_at<ct::shape<1, 8>>(image, 0, 0));
  tx::store_at(image, tx::map([](float x) { return twice(x); }, row), n, 0);
}
"""


class Standalone(DriverTest):
    def nvcc(self, *arguments):
        return subprocess.run(
            [NVCC, *FLAGS, *arguments], cwd=self.folder, capture_output=True, text=True
        )

    def ptx(self, *arguments):
        result = self.nvcc("-ptx", "-Werror=all-warnings", "-o", "-", *arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        # Names hold a checksum of the file.
        return re.sub(r"_Z\w+|//.*", "", result.stdout)

    def test_a_matmul_holds_few_wrappers_and_compiles_to_the_same_code(self):
        self.tile2cu(EXAMPLES / "matmul.cu", "--standalone", "-o", "alone.cu")
        self.tile2cu(EXAMPLES / "matmul.cu", "-o", "usual.cu")
        text = (self.folder / "alone.cu").read_text()
        self.assertIn("wgmma.mma_async", text)
        self.assertNotRegex(
            text,
            r'#include ["<](tile2cu|cuda_tile|support)|tcgen05|partition_view \{'
            r"|struct tile\b|emulator::",
        )
        self.assertEqual(
            self.ptx("alone.cu"),
            self.ptx("usual.cu", "-I", self.tile2cu("--include-dir").stdout.strip()),
        )

    def test_host_code_that_uses_the_language_needs_no_other_file(self):
        self.write("source/a.cu", USES_THE_LANGUAGE)
        self.write("source/kernel.h", ITS_HEADER)
        self.tile2cu(
            "source/a.cu",
            "-DN=10",
            "--standalone",
            "--export-all",
            "--arch=sm_90a,sm_80",
            "-o",
            "alone.cu",
        )
        shutil.rmtree(self.folder / "source")
        result = self.nvcc("-c", "alone.cu")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertNotIn("Row helper(Row", (self.folder / "alone.cu").read_text())

    def test_other_output_refuses_other_headers(self):
        self.write("a.cu", KERNEL)
        self.tile2cu("a.cu", "-o", "usual.cu")
        shutil.copytree(self.tile2cu("--include-dir").stdout.strip(), self.folder / "later")
        version = self.folder / "later/tile2cu/version.h"
        version.write_text(version.read_text().replace(" = ", " = 1 + "))
        self.assertIn("translate the source again", self.nvcc("-ptx", "-Ilater", "usual.cu").stderr)
        self.assertIn(
            "is for translating", self.tile2cu("run", "a.cu", "--standalone", status=2).stderr
        )

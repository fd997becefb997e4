"""FetchContent and pip from a git URL. Each compiles all of tile2cu, so ctest does not run them."""

import sys

from tests.cmake.support import NVCC, OutsideTest, commit_checkout

PYTHON_PROGRAM = """
import numpy, tile2cu
kernels = tile2cu.load("with space/fill.cu", "fill<int, 8>", on="emulator",
                       defines={"FILL_VALUE": 1, "TUNED": 0}, include_dirs="with space/include")
out = numpy.zeros(8, numpy.int32)
kernels.fill_int_8(1, out)
print(out[7])
"""


class FromGit(OutsideTest):
    def test_fetch_content(self):
        url = commit_checkout(self.folder / "repository")
        self.configure("Ninja", "emulator", f"-DREPOSITORY={url}")
        self.make()
        self.assertEqual(self.outside(self.build / "app"), "5321\n")
        self.change_header()
        self.make()
        self.assertEqual(self.outside(self.build / "app"), "6321\n")

    def test_pip_installs_the_compiler_too(self):
        url = commit_checkout(self.folder / "repository")
        self.outside(sys.executable, "-m", "venv", "venv")
        python = self.folder / "venv" / "bin" / "python"
        toolkit = f"--config-settings=cmake.define.CUDAToolkit_ROOT={NVCC.parents[1]}"
        self.outside(python, "-m", "pip", "install", toolkit, f"git+{url}", "numpy")
        self.assertIn("site-packages", self.outside(python, "-m", "tile2cu", "--include-dir"))
        cache = f"TILE2CU_CACHE={self.folder / 'cache'}"
        self.assertEqual(self.outside("env", cache, python, "-c", PYTHON_PROGRAM), "1001\n")

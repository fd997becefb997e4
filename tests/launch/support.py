"""Translates a program, and compiles the result with nvcc."""

import os
import subprocess

from tests.driver.support import DriverTest

NVCC = os.environ.get("CUDACXX", "nvcc")
PRELUDE = "#include <cuda_fp16.h>\n#include <tile2cu/tile.h>\nnamespace tx = tile2cu;\n"


class LaunchTest(DriverTest):
    def translate(self, source, *options):
        self.write("in.cu", source)
        self.tile2cu("in.cu", "-o", "out.cu", *options)
        return (self.folder / "out.cu").read_text()

    def call(self, *command):
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stdout[-2000:] + result.stderr)
        return result.stdout + result.stderr

    def nvcc(self, *flags):
        include = self.tile2cu("--include-dir").stdout.strip()
        common = ["-std=c++20", "--expt-relaxed-constexpr", "-Werror=all-warnings", f"-I{include}"]
        return self.call(NVCC, *common, *flags, "out.cu")

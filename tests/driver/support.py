"""Runs the binary that the variable TILE2CU names, in a scratch folder."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

TILE2CU = os.path.abspath(os.environ["TILE2CU"])
NVCC = Path(os.environ.get("NVCC", "/usr/local/cuda/bin/nvcc")).resolve()
PROGRAMS = Path(__file__).resolve().parent / "programs"
KERNEL = "__tile_global__ void put(int* out) { *out = 7; }\n"


class DriverTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def write(self, name, contents):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    def tile2cu(self, *arguments, status=0, **environment):
        result = subprocess.run(
            [TILE2CU, *arguments],
            cwd=self.folder,
            env=os.environ | environment,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
        )
        self.assertEqual(result.returncode, status, result.stdout[-2000:] + result.stderr)
        return result

    def files(self):
        return sorted(
            str(path.relative_to(self.folder)) for path in self.folder.rglob("*") if path.is_file()
        )

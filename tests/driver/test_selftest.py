"""`tile2cu selftest`, with a stand-in for nvcc, whose programs say how they are to end."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

FAKE_NVCC = """#!/bin/bash
for word; do [[ $word == *.cu ]] && source=$word; done
case $source in
  */stencil.*) echo "error: no such instruction" && exit 1 ;;
  */attention.*) body="echo 'FAIL attention: element 3'; exit 1" ;;
  */blackwell.cu) body="exit 77" ;;
  *) body="echo 'speed: 5 GB/s'" ;;
esac
test -f "$source" && printf '#!/bin/sh\\n%s\\n' "$body" >"$word" && chmod +x "$word"
"""


def run(*command, **variables):
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": "", **variables}
    return subprocess.run(command, capture_output=True, text=True, env=environment, check=False)


class Selftest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.command = (os.environ["TILE2CU"], "selftest")

    def test_a_prepared_folder_reports_each_outcome(self):
        kit, nvcc = self.folder / "a kit", self.folder / "nvcc"
        prepared = run(*self.command, "--prepare", kit, "--arch", "sm_100f")
        self.assertEqual(prepared.returncode, 0, prepared.stderr)
        speeds = (kit / "bench/selftest/speeds.sm_100f.cu").read_text()
        self.assertIn('#include "../../examples/support.h"', speeds)
        self.assertIn("tensor_mma<256, 256", speeds)
        self.assertTrue((kit / "examples/support.h").exists())
        nvcc.write_text(FAKE_NVCC)
        nvcc.chmod(0o755)
        report = run("bash", kit / "selftest.sh", NVCC=str(nvcc))
        self.assertEqual(report.returncode, 1)
        for part in (
            "pass  speeds for sm_100f\n        5 GB/s\n",
            "skip  blackwell for sm_100f\n",
            "FAIL  stencil for sm_100f: nvcc could not build it\n        error: no such",
            "FAIL  attention for sm_100f: it ended with status 1\n        FAIL attention",
            "6 passed, 2 failed\n",
        ):
            self.assertIn(part, report.stdout)

    def test_what_it_refuses(self):
        (self.folder / "mine").write_text("kept")
        for arguments, message in (
            ((), "found no GPU to test"),
            (("--prepare", self.folder / "new"), "by --arch"),
            (("--prepare", self.folder, "--arch", "sm_80"), "is not empty"),
            (("a.cu",), "takes only --arch and --prepare"),
        ):
            result = run(*self.command, *arguments)
            self.assertNotEqual(result.returncode, 0)
            self.assertIn(message, result.stderr)
        self.assertEqual([file.name for file in self.folder.iterdir()], ["mine"])

"""The counts of --profile, on the emulator; on the GPU too if the variable TILE2CU_ON says so."""

import json
import os
import subprocess
from pathlib import Path

from tests.driver.support import KERNEL, DriverTest

SOURCE = Path(__file__).with_name("counted.cu")
MACHINE = os.environ.get("TILE2CU_ON", "emulator")


def sectors(size):
    return -(-size // 32) * 32


# Launches; bytes read and written, as requested and in distinct sectors; operations.
EXPECTED = {
    ("add", "only"): (
        4,
        2 * 9200 + 64,
        9200 + 32,
        8000 + sectors(1200) + 64,
        8000 + sectors(1200) + 32,
        {"float": 2560 + 256},
    ),
    ("ragged", "only"): (1, 13 * 4 + 10 * 256, 10 * 4, 32 + 7 * 256, 32, {"float": 10 * 63}),
    ("clear_odd", "only"): (2, 2048, 512, 2048, 1024, {}),
    ("gather", "only"): (
        1,
        2 * (512 + 1024 + 8),
        16,
        512 + sectors(80) + 32,
        32,
        {"double": 2 * 127},
    ),
    ("matmul", "fast"): (
        1,
        3 * 100 * 80 * 2 + 2 * 80 * 72 * 2,
        100 * 72 * 4,
        100 * 80 * 2 + 80 * 72 * 2,
        100 * 72 * 4,
        {"products_16": 2 * 128 * 96 * 96},
    ),
    ("ticket", "only"): (1, 20, 20, 32, 32, {}),
    ("relay", "fast"): (1, 768, 256, 768, 256, {}),
    ("shorten", "only"): (1, 0, 0, 0, 0, {}),
    ("sparse", "only"): (1, 0, 1280, 0, 1280 * 32, {}),
    ("integers", "only"): (
        1,
        192 + 128 + 256,
        4 + 256,
        192 + 128 + 256,
        32 + 256,
        {"integers_8": 3 * 2 * 64 + 63, "integers_16": 2 * 64, "integers_32": 64},
    ),
}


def counts_of(record):
    names = "launches bytes_read bytes_written distinct_bytes_read distinct_bytes_written"
    operations = {unit: count for unit, count in record["operations"].items() if count}
    return (*(record[name] for name in names.split()), operations)


class Profile(DriverTest):
    def test_a_built_program_reports_by_itself(self):
        self.tile2cu("build", SOURCE, "--profile", "--on", MACHINE, "-o", "program")
        program, path = self.folder / "program", self.folder / "profile.json"
        subprocess.run([program], env=os.environ | {"TILE2CU_PROFILE_JSON": str(path)}, check=True)
        report = json.loads(path.read_text())
        self.assertEqual((report["format"], report["version"]), ("tile2cu-profile", 1))
        records = {(each["kernel"], each["variant"]): each for each in report["kernels"]}
        self.assertEqual({key: counts_of(record) for key, record in records.items()}, EXPECTED)

        line = SOURCE.read_text().partition("// not counted")[0].count("\n") + 1
        doubts = {key[0]: each["uncounted"] for key, each in records.items() if each["uncounted"]}
        self.assertEqual(doubts.pop("ticket"), f"counted.cu:{line}")
        self.assertIn("overwrote", doubts.pop("shorten"))
        self.assertEqual(doubts, {})
        self.assertEqual(records["ticket", "only"]["captured"], 1)

        text = subprocess.run([program], capture_output=True, text=True, check=True).stderr
        self.assertRegex(text, r"matmul \(counted.cu:\d+\), fast variant on ")
        self.assertIn("27.52 kB in distinct sectors, 71.04 kB requested", text)
        self.assertIn("2359 kop in 16-bit products", text)
        self.assertIn("1 more went into a graph", text)
        self.assertEqual("speed of light" in text, MACHINE == "gpu")

    def test_nvcc_compiles_it_without_a_warning(self):
        macros = "#define subject 1\n#define N 2\n"
        self.write("a.cu", KERNEL + "int main() { put<<<1>>>(nullptr); }\n" + macros)
        result = self.tile2cu("build", "a.cu", "--profile", "--arch=sm_80,sm_90a", "-o", "program")
        self.assertEqual(result.stderr, "")

"""Each NAME.ir, after the passes on its line `// passes:`, must be NAME.expected.

With TILE2CU_REFRESH=1 the expected files are written instead.
"""

import os
import re
from pathlib import Path

from tests.driver.support import DriverTest


class Passes(DriverTest):
    def test_each_file(self):
        sources = sorted(Path(__file__).resolve().parent.glob("*/*.ir"))
        self.assertTrue(sources)
        for source in sources:
            with self.subTest(source.stem):
                passes = re.search(r"^// passes: (.*)", source.read_text(), re.MULTILINE)[1]
                result = self.tile2cu(source, *(f"--run-pass={name}" for name in passes.split()))
                expected = source.with_suffix(".expected")
                if os.environ.get("TILE2CU_REFRESH"):
                    expected.write_text(result.stdout)
                self.assertEqual(result.stdout, expected.read_text())

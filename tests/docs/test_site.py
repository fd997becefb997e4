"""The site builds with no broken link, and its search knows the manual and the reference."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Site(unittest.TestCase):
    def test_it_builds_and_can_be_searched(self):
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
            result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
            self.assertEqual(result.returncode, 0, result.stderr)
            index = json.loads(Path(folder, "search/search_index.json").read_text())
        places = {each["location"] for each in index["docs"]}
        self.assertLessEqual({"reference/tx.html#txload_at", "tutorial/matmul.html"}, places)

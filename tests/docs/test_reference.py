"""Every name of the language has a text and an example, and every example translates."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from docs.site.reference import SETTING, read_entries


class Reference(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.entries = read_entries()

    def test_each_name_is_described(self):
        self.assertLessEqual(
            {"ct::mma", "ct::atomic_add_masked", "tx::load_at", "tx::erf"},
            {each.name for each in self.entries},
        )
        self.assertEqual(
            [each.name for each in self.entries if not (each.comment and each.comment.text)], []
        )

    def test_each_example_translates(self):
        head, start, kernel = SETTING.partition("[[tile2cu::cluster")
        examples = {each.comment.example: each.name for each in self.entries if each.comment}
        kernels = (
            (start + kernel)
            .replace("example(", f"{name.replace('::', '_')}(")
            .replace("  // The example stands here.", example)
            for example, name in examples.items()
        )
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "examples.cu")
            source.write_text(head + "\n".join(kernels))
            result = subprocess.run([os.environ["TILE2CU"], source], capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stderr)

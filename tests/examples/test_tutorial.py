"""The tutorial's code is the examples' code."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Tutorial(unittest.TestCase):
    def test_each_listing_is_part_of_an_example(self):
        examples = [path.read_text() for path in (ROOT / "examples").glob("*.cu")]
        tutorial = (ROOT / "docs" / "tutorial.md").read_text()
        listings = re.findall(r"```cpp\n(.*?)```", tutorial, re.DOTALL)
        self.assertTrue(listings)
        for listing in listings:
            self.assertTrue(any(listing in example for example in examples), listing)

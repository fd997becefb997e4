"""The code in the tutorial, the page on images and the README is the examples' code."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Tutorial(unittest.TestCase):
    def test_each_listing_is_part_of_an_example(self):
        examples = [path.read_text() for path in (ROOT / "examples").glob("*.cu")]
        for page in ROOT / "docs/images.md", *ROOT.glob("docs/tutorial/*.md"):
            listings = re.findall(r"```cpp\n(.*?)```", page.read_text(), re.DOTALL)
            self.assertTrue(listings)
            # Those that start with a file's name are whole programs, which tests/docs runs.
            for listing in (each for each in listings if not re.match(r"// \w+\.cu\n", each)):
                self.assertTrue(any(listing in example for example in examples), listing)

    def test_the_readme_quotes_a_kernel_and_its_output(self):
        listings = re.findall(r"```cpp\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
        for listing, name in zip(listings, ["matmul.cu", "matmul.generated.cu"], strict=True):
            rest = (ROOT / "examples" / name).read_text()
            for line in filter(None, (line.strip(" .") for line in listing.splitlines())):
                _, found, rest = rest.partition(line)
                self.assertTrue(found, line)

"""The excerpts in docs/architecture.md are what the compiler prints for that page's kernel."""

import re
from pathlib import Path

from tests.driver.support import DriverTest

PAGE = (Path(__file__).resolve().parents[2] / "docs/architecture.md").read_text()
SOURCE, OUTPUT = re.findall(r"```cpp\n(.*?)```", PAGE, re.DOTALL)[:2]
EXCERPTS = re.findall(r"```\n// after (\S+)\n(.*?)```", PAGE, re.DOTALL)


def pattern(excerpt):
    """Its lines in their order. The numbers of unnamed values may differ."""
    lines = (re.escape(line.strip()).replace(r"\.\.\.", ".*") for line in excerpt.splitlines())
    return re.sub(r"%\d+", r"%\\d+", r"(?s:.*?)".join(lines))


class WalkThrough(DriverTest):
    def test_excerpts(self):
        self.write("multiply.cu", SOURCE)
        result = self.tile2cu("multiply.cu", "--dump-ir=all", "-o", "out.cu")
        dumps = re.split(r"^// after ", result.stdout + result.stderr, flags=re.MULTILINE)
        self.assertGreater(len(EXCERPTS), 5)
        for name, excerpt in EXCERPTS:
            with self.subTest(name):
                dump = next(each for each in dumps if each.startswith(name + "\n"))
                self.assertRegex(dump, pattern(excerpt))
        self.assertRegex((self.folder / "out.cu").read_text(), pattern(OUTPUT))

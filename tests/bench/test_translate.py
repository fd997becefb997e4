import tempfile
import unittest
from dataclasses import replace
from pathlib import Path
from unittest import mock

from bench.tile import folder
from bench.tile.programs import HINTS, PROGRAMS

# Counts its translations in a file beside it, and fails if the source says so.
COMPILER = """#!/bin/sh
[ "$1" = --include-dir ] && exec echo "$(dirname "$0")/headers"
echo >> "$0.calls"
grep -q error "$1" && exit 1
for last; do :; done
echo "$@" > "$last"
"""


class Settings(unittest.TestCase):
    def test_a_try_line_gives_the_flags(self):
        for name, program in PROGRAMS.items():
            for config in program.candidates if program.is_field else ():
                line = f"// try: {' '.join(program.flags(config))}\n"
                self.assertIn(line, program.source.read_text(), name)

    def test_the_field_has_a_plain_setting_and_at_most_four_more(self):
        field = [program for program in PROGRAMS.values() if program.is_field]
        self.assertGreaterEqual(len(field), 45)
        for program in field:
            self.assertNotIn(HINTS, program.candidates[0], program.source)
            self.assertLessEqual(len(program.candidates), 5, program.source)


class Skipping(unittest.TestCase):
    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.home / "headers").mkdir()
        files = {"tile2cu": COMPILER, "k.cu": '#include "k.h"\n', "k.h": "", "headers/tile.h": ""}
        for name, text in files.items():
            (self.home / name).write_text(text)
        (self.home / "tile2cu").chmod(0o755)
        program = replace(PROGRAMS["gemv"], source=self.home / "k.cu", candidates=[{"rows": 1}])
        self.enterContext(mock.patch.dict(PROGRAMS, gemv=program))

    def translates(self):
        calls = self.home / "tile2cu.calls"
        calls.write_text("")
        folder.translate(self.home / "tile2cu", self.home / "out", ["gemv"], None, 1)
        return bool(calls.read_text())

    def test_each_input_counts(self):
        self.assertEqual([self.translates(), self.translates()], [True, False])
        for name in ("tile2cu", "k.cu", "k.h", "headers/tile.h"):
            (self.home / name).write_text((self.home / name).read_text() + "\n")
            self.assertEqual([self.translates(), self.translates()], [True, False], name)
        PROGRAMS["gemv"].candidates[0][HINTS] = "stages=2"
        self.assertEqual([self.translates(), self.translates()], [True, False])

    def test_a_failure_is_not_kept(self):
        (self.home / "k.cu").write_text("error")
        with mock.patch("sys.stderr"):
            self.assertEqual([self.translates(), self.translates()], [True, True])
        self.assertIn("exited 1", folder.read(self.home / "out", ["gemv"])[0].failure)

"""tile2cu.tune. The times are made up, so nothing is measured here."""

import contextlib
import io
import json
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np

import tile2cu
from tests.python.frameworks import ON, SOURCE
from tile2cu._tuning import search
from tile2cu._tuning.space import Candidate, Space

if ON == "gpu":
    import cupy as arrays
else:
    arrays = np


class Tuning(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.file = Path(scratch.name, "results.json")
        self.runs = []

        def run(instance, candidate, timer, real=search.Search._run):
            real(instance, candidate, timer)
            tile, n = candidate.macros.get("TILE", 128), instance.values[-1]
            self.runs.append(tile)
            return 1 + abs(tile - n)

        patch = mock.patch.object(search.Search, "_run", run)
        patch.start()
        self.addCleanup(patch.stop)

    def tuned(self, tiles=(128, 256), **options):
        options = {"results": self.file, "on": ON, "progress": False} | options
        return tile2cu.tune(SOURCE, "saxpy", defines={"TILE": tiles}, **options)

    def call(self, saxpy, n):
        """Return the tile that the call has taken."""
        x, y, tiles = arrays.ones(n, np.float32), arrays.full(n, 5, np.float32), []
        saxpy(
            lambda macros: tiles.append(macros["TILE"]) or tile2cu.blocks(n, tiles[-1]),
            2.0,
            x,
            y,
            n=n,
        )
        # However often the search has added to it.
        self.assertEqual(set(y.tolist()), {7})
        return tiles[-1]

    def searches(self):
        return json.loads(self.file.read_text())["searches"]

    def test_a_winner_for_each_size_that_lasts(self):
        saxpy = self.tuned()
        self.assertEqual([self.call(saxpy, n) for n in (100, 300)], [128, 256])
        winners = [
            (each["function"], each["sizes"], each["best"]["macros"]) for each in self.searches()
        ]
        self.assertEqual(
            winners,
            [("saxpy", {"n": 100}, {"TILE": "128"}), ("saxpy", {"n": 300}, {"TILE": "256"})],
        )
        self.runs.clear()
        self.assertEqual([self.call(each, 300) for each in (saxpy, self.tuned())], [256, 256])
        self.assertEqual(self.runs, [])
        # Another space is another search.
        self.assertEqual(self.call(self.tuned([128]), 300), 128)
        self.assertEqual(len(self.searches()), 2)

    def test_a_key_of_ones_own(self):
        saxpy = self.tuned(key=lambda named: {"n": 1 << (named["n"] - 1).bit_length()})
        self.assertEqual([self.call(saxpy, n) for n in (130, 250)], [128, 128])
        self.assertEqual([each["sizes"] for each in self.searches()], [{"n": 256}])
        with self.assertRaisesRegex(ValueError, "no parameter 'rows'"):
            self.call(self.tuned(key=["rows"]), 10)

    def test_wrong_and_refused_candidates_are_dropped(self):
        saxpy, progress = self.tuned([128, 32, 48], progress=True), io.StringIO()
        with (
            self.assertWarnsRegex(UserWarning, "dropped TILE=32: 'y' is not as the first"),
            contextlib.redirect_stderr(progress),
        ):
            self.assertEqual(self.call(saxpy, 30), 128)
        self.assertEqual(
            [each.status for each in saxpy.candidates], ["measured", "differs", "refused"]
        )
        self.assertRegex(
            progress.getvalue(),
            r"refused TILE=48: .*not this one(.|\n)*built 2/2(.|\n)*ran 1/2 TILE=128",
        )
        with self.assertRaisesRegex(tile2cu.BuildError, "not this one"):
            self.call(self.tuned([48]), 30)

    def test_the_compilers_next_best_plans(self):
        transpose = tile2cu.tune(SOURCE, "transpose", on=ON)
        hints = [candidate.hints for candidate in transpose._space.candidates()]
        self.assertEqual(hints[0], {})
        self.assertIn("transpose:num_worker_warps_per_cta", hints[1])

    def test_the_model_prunes(self):
        def report(_, candidate):
            prediction = {
                "cycles": candidate.macros["CYCLES"],
                "multiply_adds": 0,
                "memory_bytes": 100,
            }
            return [{"variants": [{"prediction": prediction}]}]

        # The last has the best blocks, but too few of them.
        grids = [
            (Candidate({"CYCLES": cycles}, {}), grid)
            for cycles, grid in [*((n, 500) for n in (10, 11, 12, 13, 24, 26)), (5, (2, 3))]
        ]
        with mock.patch.object(Space, "report", report):
            self.tuned()._space.prune(grids, 132)
        self.assertEqual([each.status == "pruned" for each, _ in grids], [False] * 5 + [True] * 2)

    def test_a_file_of_version_1_keeps_its_search(self):
        best = {"macros": {"TILE": "64"}, "hints": {}, "us": 3.5}
        old = {
            "arch": "sm_90a",
            "device": "Model A",
            "complete": True,
            "best": best,
            "candidates": [best | {"key": "a"}],
        }
        self.file.write_text(
            json.dumps({"format": "tile2cu-tuning", "version": 1, "source": SOURCE.name} | old)
        )
        self.call(self.tuned(), 100)
        self.assertEqual(self.searches()[0], old)

        self.file.write_text("my notes")
        with self.assertRaisesRegex(tile2cu.Error, "is no tuning file"):
            self.call(self.tuned(), 100)
        self.assertEqual(self.file.read_text(), "my notes")

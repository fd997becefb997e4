import json
import shutil
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from bench.compare import slower_rows
from bench.harness import records, report
from tests.bench.runs import measured, row, run_of

TUNED = "matmul_4096_roles"


class Recording(unittest.TestCase):
    def setUp(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        for name in ("TUNED", "FIELD"):
            copy = Path(shutil.copy(getattr(records, name), folder))
            self.enterContext(mock.patch.object(records, name, copy))

    def test_the_field_is_kept_in_short_and_reads_back(self):
        run = run_of(measured("sgemm", 100, 125, "wrong", 110))
        records.record(run)
        times = {"cublas": 100, "tile2cu/0": 125, "tile2cu/2": 110}
        short = {"light": 40, "times": times, "failures": {"tile2cu/1": "wrong"}}
        self.assertEqual(json.loads(records.FIELD.read_text())["sgemm"], short)
        self.assertIn(run["workloads"][0] | {"arithmetic_us": 0}, records.recorded()["workloads"])

    def test_other_rows_stay(self):
        before = {each["name"]: each for each in records.recorded()["workloads"]}
        new = measured(TUNED, 100, 101)
        records.record(run_of(new))
        after = {each["name"]: each for each in records.recorded()["workloads"]}
        self.assertEqual(after, before | {TUNED: new})

    def test_a_crash_is_recorded_as_one(self):
        records.record(run_of(row("sgemm", {}) | {"failure": "crashed"}))
        self.assertIn("sgemm: crashed", report.failures(records.recorded()))

    def test_trials_are_refused(self):
        with self.assertRaisesRegex(ValueError, "its own peers"):
            records.record(run_of(measured(TUNED, 100, 101)) | {report.BORROWED: True})
        with self.assertRaisesRegex(ValueError, "all of today's settings"):
            records.record(run_of(measured("sgemm", 100, 125)))

    def test_a_trial_borrows_only_the_peers_and_says_so(self):
        alone = measured(TUNED, None, 50)
        del alone["entries"]["cublas"]
        joined = records.with_peers_of(run_of(measured(TUNED, 100, 101)), alone)
        self.assertEqual(report.medians(joined), {"cublas": 100, "tile2cu": 50})
        self.assertIn("A TRIAL", report.summary(run_of(joined) | {report.BORROWED: True}))


class Comparing(unittest.TestCase):
    def test_only_losses_beyond_the_limit_are_listed(self):
        old = run_of(measured(TUNED, 100, 100), measured("sgemm", 100, 200, 100))
        new = run_of(
            measured(TUNED, 100, 102.9), measured("sgemm", 101, 210, 90), measured("gemv", 1, 9)
        )
        line = "sgemm, plain: 200.0 µs, now 210.0 µs, +5.0% (best peer +1.0%)"
        self.assertEqual(list(slower_rows(old, new, 3)), [line])

    def test_a_new_failure_is_listed(self):
        old, new = run_of(measured(TUNED, 100, 100)), run_of(row(TUNED, {}) | {"failure": "hangs"})
        self.assertEqual(list(slower_rows(old, new, 3)), [f"{TUNED}: 100.0 µs, now FAILED"])

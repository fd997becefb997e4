import tempfile
import unittest
from pathlib import Path

from bench import chart, table
from bench.harness import records, report
from bench.tile.programs import FROM_PYTHON, PROGRAMS
from tests.bench.runs import entry, measured, row, run_of


def run_with(entries):
    return run_of(row("w", entries))


class Report(unittest.TestCase):
    def test_ratio_is_against_the_fastest_peer(self):
        figures = run_with({"torch": entry(200), "triton": entry(45), "tile2cu": entry(50)})
        row = "| w | 40.0 mem | torch 200 | triton 45.0 | 50.0 | 0.90 |"
        self.assertIn(row, report.summary(figures))
        self.assertEqual(list(report.failures(figures)), [])

    def test_a_failed_contender_has_no_ratio(self):
        summary = report.summary(run_with({"torch": entry(200), "tile2cu": entry(None, "wrong")}))
        self.assertIn("| w | 40.0 mem | torch 200 |  | FAILED |  |", summary)
        self.assertIn("- w, tile2cu: wrong", summary)

    def test_a_failed_candidate_is_a_failure_of_ours_alone(self):
        trials = {"{'warps': 4}": 51.0, "{'warps': 8}": "wrong", "{'warps': 2}": 50.0}
        figures = run_with({name: entry(50, trials=trials) for name in ("triton", "tile2cu")})
        self.assertEqual(list(report.failures(figures)), ["w, tile2cu {'warps': 8}: wrong"])
        self.assertEqual(
            list(report.trials(figures)), ["w", "     50.0  warps: 2", "     51.0  warps: 4"]
        )

    def test_the_chart_has_the_best_of_each_kind(self):
        times = {"torch": 400, "cub": 100, "triton-plain": 150, "triton": 75, "tile2cu": 50}
        (workload,) = run_with({name: entry(time) for name, time in times.items()})["workloads"]
        expected = {"speed of light": 0.8, "best library": 2, "triton": 1.5}
        self.assertEqual(chart.ratios(workload), expected)

    def test_source_lines_leave_out_comments_and_host_code(self):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "helper.cu").write_text("__tile__ int one() { return 1; }\nint two();\n")
            kernel = "template <int N>\n__tile_global__ void k() {\n  // why\n\n  one();\n}\n"
            Path(folder, "k.cu").write_text(f'#include "helper.cu"\n{kernel}int main() {{\n}}\n')
            self.assertEqual(table.device_lines(Path(folder, "k.cu")), 5)


class Field(unittest.TestCase):
    def test_means_count_a_lead_as_at_most_a_quarter(self):
        summary = report.summary(
            run_of(measured("sgemm", 100, 500, 125), measured("dgemm", 100, 10))
        )
        self.assertIn("| sgemm | 40.0 | cublas 100 | 500 | 125 | 0.20 | 0.80 |", summary)
        self.assertIn("2 workloads: mean 0.50 plain, 1.00 tuned; least 0.80 tuned.", summary)
        self.assertIn("The plain setting takes 100.0% longer", summary)

    def test_a_failed_plain_setting_counts_against_the_mean(self):
        summary = report.summary(run_of(measured("sgemm", 100, "wrong", 100)))
        self.assertIn("| FAILED | 100 | 0.01 | 1.00 |", summary)

    def test_a_hint_is_held_against_the_same_macros(self):
        settings = [{"n": 1}, {"n": 2}, {"n": 2, "hints": "a=1"}, {"n": 1, "hints": "a=1 b=2"}]
        trials = dict(
            zip(map(str, [*settings, {"n": 3, "hints": "a=1"}]), (90, 55, 50, 60, 9), strict=True)
        )
        summary = report.summary(run_of(row("gemv", {"tile2cu": entry(9, trials=trials)})))
        self.assertIn("a single hint, among 1 tried, is 10.0%: `a=1` in gemv.", summary)
        self.assertIn(
            "several hints together, among 1 tried, is 50.0%: `a=1 b=2` in gemv.", summary
        )


class Recorded(unittest.TestCase):
    def test_the_manual_shows_it(self):
        hint = "run `python3 -m bench.table`"
        self.assertEqual(table.page(), table.PAGE.read_text(), hint)
        self.assertEqual(chart.chart(records.load(records.TUNED)), table.CHART.read_text(), hint)

    def test_it_has_every_workload(self):
        figures = records.recorded()
        names = {workload["name"] for workload in figures["workloads"]}
        self.assertEqual(PROGRAMS.keys() - FROM_PYTHON, names)
        self.assertTrue(any(name.startswith("tile2cu launch") for name in figures["overheads"]))

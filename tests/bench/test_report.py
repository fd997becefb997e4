import json
import tempfile
import unittest
from pathlib import Path

from bench import chart, table
from bench.harness import report
from bench.tile.programs import OVERHEAD, PROGRAMS


def entry(median, failure=None, trials=None):
    return {"timing": median and {"median": median}, "failure": failure, "trials": trials or {}}


def run_with(entries):
    workload = {"name": "w", "memory_us": 40, "arithmetic_us": 7, "failure": None}
    figures = json.loads(table.RECORDED.read_text())
    return figures | {"workloads": [workload | {"entries": entries}]}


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


class Recorded(unittest.TestCase):
    def test_the_manual_shows_it(self):
        hint = "run `python3 -m bench.table`"
        self.assertEqual(table.page_with(table.RECORDED), table.PAGE.read_text(), hint)
        figures = json.loads(table.RECORDED.read_text())
        self.assertEqual(chart.chart(figures), table.CHART.read_text(), hint)

    def test_it_has_every_workload_with_a_tile_program(self):
        names = {
            workload["name"] for workload in json.loads(table.RECORDED.read_text())["workloads"]
        }
        self.assertLessEqual(PROGRAMS.keys() - {OVERHEAD}, names)
        overheads = json.loads(table.RECORDED.read_text())["overheads"]
        self.assertTrue(any(name.startswith("tile2cu launch") for name in overheads))

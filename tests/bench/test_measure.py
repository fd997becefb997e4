"""The harness on CPU tensors, with a made-up timer. It needs PyTorch and Triton, but no GPU."""

import importlib
import inspect
import math
import re
import sys
import unittest
from functools import partial
from unittest import mock

try:
    import torch

    from bench.harness import measure, runner
    from bench.harness.case import Case, new_output, tuned
    from bench.harness.ceilings import Ceilings
    from bench.harness.timing import Timing
except ModuleNotFoundError as error:
    raise unittest.SkipTest(str(error)) from None

from bench.tile.programs import FROM_PYTHON, PROGRAMS

CEILINGS = Ceilings(1e6, 2e6, 8e6, 1e6, 0)


def on_cpu(test):
    for name, module in list(sys.modules.items()):
        if name.startswith("bench.") and hasattr(module, "DEVICE"):
            test.enterContext(mock.patch.object(module, "DEVICE", "cpu"))


class Measuring(unittest.TestCase):
    def setUp(self):
        on_cpu(self)
        self.out, self.rounds = torch.ones(4), []
        self.case = Case([], [self.out], [torch.ones(4)], 1e-3, least_bytes=64, operations=8)
        self.enterContext(mock.patch.object(measure, "wait_for"))
        self.enterContext(mock.patch.object(measure, "time_interleaved", self.timer))

    def timer(self, calls, **_):
        """A call takes as long as its keyword says, and a little longer in each later round."""
        times = {key: call.keywords["us"] + len(self.rounds) for key, call in calls.items()}
        self.rounds.append(list(calls))
        return {key: Timing(time, time, time, 11) for key, time in times.items()}

    def fill(self, us, value=1):
        return self.out.fill_(value)

    def entries(self, calls, is_field):
        return measure.measure("w", self.case, calls, CEILINGS, is_field).entries

    def test_a_wrong_setting_is_not_timed_and_the_best_are_timed_anew(self):
        settings = [{"us": 9}, {"us": 1, "value": 2}, {"us": 5}]
        calls = {"torch": partial(self.fill, us=7), **tuned("triton", self.fill, settings)}
        triton = self.entries(calls, is_field=False)["triton"]
        self.assertEqual((triton.timing.median, triton.config), (6, "{'us': 5}"))
        self.assertIn("wrong result", triton.trials["{'us': 1, 'value': 2}"])
        self.assertEqual(self.rounds[1], ["torch", "triton"])

    def test_the_field_is_timed_once(self):
        calls = tuned("cuda", self.fill, [{"us": 1, "value": math.nan}, {"us": 5}])
        cuda = self.entries(calls, is_field=True)["cuda"]
        self.assertEqual((cuda.timing.median, cuda.failure, len(self.rounds)), (5, None, 1))

    def test_unwritten_outputs_and_exceptions_fail(self):
        calls = {"idle": lambda: self.out, "new": lambda: new_output((4,), torch.float32)}
        entries = self.entries(calls | {"raises": lambda: 1 / 0}, is_field=True)
        self.assertEqual([entry.timing for entry in entries.values()], [None] * 3)
        self.assertIn("error nan", entries["idle"].failure)
        self.assertIn("error nan", entries["new"].failure)
        self.assertIn("ZeroDivisionError", entries["raises"].failure)

    def test_nan_in_any_output_fails(self):
        case = Case([], [], [torch.ones(1)] * 2, 1.0, 0)
        with self.assertRaises(ValueError):
            case.check([torch.ones(1), torch.full((1,), math.nan)])

    def test_the_speed_of_light(self):
        # 16 bytes are written, which pairs 32 of the 64.
        self.assertAlmostEqual(CEILINGS.memory_us(self.case), 32 + 32 / 2)
        self.assertAlmostEqual(CEILINGS.arithmetic_us(self.case), 8)


class Workers(unittest.TestCase):
    def test_a_worker_is_replaced_after_a_failure(self):
        worker = runner.Worker()
        self.addCleanup(worker.close)
        with self.assertRaisesRegex(runner.WorkerError, "ValueError"):
            worker.run(int, "one")
        self.assertEqual(worker.run(int, "1"), 1)


class Problems(unittest.TestCase):
    def test_each_tuned_one_suits_its_program_and_its_peers(self):
        programs = {n: p for n, p in PROGRAMS.items() if not p.is_field and n not in FROM_PYTHON}
        for program in programs.values():
            importlib.import_module(f"bench.{program.problem[0].rpartition('.')[0]}")
        on_cpu(self)
        for name, program in programs.items():
            with self.subTest(name):
                small = [
                    (1, 2, 32, 32) if isinstance(size, tuple) else min(size, 32)
                    for size in program.problem[1:]
                ]
                case = program.make_case(*small)
                runs = re.findall(r"int run\((.*), cudaStream_t", program.source.read_text())
                pointers = [["*" in word for word in run.split(",")] for run in runs]
                self.assertIn([torch.is_tensor(each) for each in case.arguments], pointers)
                for call in case.peers.values():
                    inspect.signature(call).bind()
                # PyTorch counts integers with `histc` only on a GPU.
                if "torch" in case.peers and name != "kmeans_update":
                    case.check(case.peers["torch"]())

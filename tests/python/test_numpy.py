"""NumPy's arrays on the emulator, and all that does not depend on the kind of array."""

import copy
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np

import tile2cu
from tests.python.calls import KERNELS, ON_GPU, Calls


@unittest.skipIf(ON_GPU, "the library is for the GPU")
class Numpy(Calls, unittest.TestCase):
    put = get = staticmethod(np.array)

    def test_wrong_calls(self):
        x, saxpy = self.counting(8), KERNELS.saxpy
        text = (
            "got 4 arguments for saxpy(grid, a: float32, x: const float32*, y: float32*, n: int32)"
        )
        self.refused(TypeError, text, saxpy, 1, x, x, 8)
        self.refused(TypeError, "got 'block' but takes only grid, a", saxpy, 1, 1, x, x, 8, block=1)
        self.refused(TypeError, "stream must be", saxpy, 1, 1, x, x, 8, stream="fast")
        self.refused(TypeError, "the grid comes first", saxpy, 1.0, 1, x, x, 8)
        for grid in (-1, (), (1, 65536), (1, 1, 1, 1), 2**70):
            self.refused(ValueError, "the grid", saxpy, grid, 1, x, x, 8)
        self.refused(TypeError, "'a' must be a number, not str", saxpy, 1, "1", x, x, 8)
        self.refused(TypeError, "'n' must be an integer, not float", saxpy, 1, 1, x, x, 8.0)

    def test_wrong_scalars_and_structs(self):
        good = [1, 0, 0, False, [1, 2, 3], 0, np.zeros(4)]
        for index, value in ((1, 128), (1, -129), (2, -1), (2, 2**64), (3, 2)):
            wrong = [*good[:index], value, *good[index + 1 :]]
            self.refused(OverflowError, f"has {value}, which", KERNELS.scalars, *wrong)
        good[4] = [1, 2]
        self.refused(ValueError, "'taps.at' must be a sequence of 3", KERNELS.scalars, *good)
        for how in ((True,), {"is_on": True}, 5):
            self.refused(TypeError, "(is_on, terms, offsets, sign, out)", KERNELS.blend, 1, how)

    def test_read_only(self):
        x, y = self.counting(8), self.counting(8)
        x.flags.writeable = False
        KERNELS.saxpy(1, 1, x, y, 8)
        self.assertEqual(y[7], 14)
        for fixed in (x, np.frombuffer(bytes(32), np.float32), tile2cu.Strided(x[::2])):
            self.refused(ValueError, "'y' is read-only", KERNELS.saxpy, 1, 1, y, fixed, 4)

    def test_scalars_of_numpy(self):
        import ml_dtypes

        out, taps = np.zeros(4), np.array([1, 2, 3.5], ml_dtypes.bfloat16)
        grid = tile2cu.blocks(np.uint8(200), np.uint8(200))
        KERNELS.scalars(grid, np.int8(-3), np.uint64(2**63), np.True_, taps, np.float16(0.5), out)
        self.assertEqual(out.tolist(), [-3, 2**31, 3.5, 0.5])
        for wrong in (np.float32(1), ml_dtypes.bfloat16(1), np.str_("1")):
            self.refused(TypeError, "an integer", KERNELS.scalars, 1, wrong, 0, True, taps, 0, out)
        self.refused(
            TypeError, "a number", KERNELS.scalars, 1, 0, 0, True, taps, np.cdouble(1), out
        )

    def test_copies_and_pickles(self):
        for held in (KERNELS, KERNELS.saxpy):
            self.assertIs(copy.copy(held), held)
            self.assertIs(copy.deepcopy([held])[0], held)
            self.assertIs(pickle.loads(pickle.dumps(held)), held)

    def test_negative_strides(self):
        source, target = self.counting(4, 5)[::-1, ::-1], self.counting(4, 5)
        KERNELS.copy_any(1, source, target)
        np.testing.assert_array_equal(target, source)
        KERNELS.copy_image(1, self.counting(4, 5), target[::-1])
        np.testing.assert_array_equal(target, self.counting(4, 5)[::-1])

    def test_bfloat16(self):
        import ml_dtypes

        out = np.zeros(8, ml_dtypes.bfloat16)
        KERNELS.fill_bf16(1, out, 1.5)
        self.assertEqual(out.view(np.uint16).tolist(), [0x3FC0] * 8)


@unittest.skipIf(ON_GPU, "needs the compiler")
class Loading(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="with space $#")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        environment = mock.patch.dict(os.environ, TILE2CU_CACHE=str(self.folder / "cache"))
        environment.start()
        self.addCleanup(environment.stop)

    def test_source_is_cached_and_follows_its_header(self):
        source, header = self.folder / "put.cu", self.folder / "value.h"
        source.write_text(
            '#include "value.h"\n__tile_global__ void put(int* out) { *out = A + B; }'
        )
        out = np.zeros(1, np.int32)
        for value in (10, 20):
            header.write_text(f"constexpr int B = {value};")
            kernels = tile2cu.load(source, on="reference", defines={"A": 1})
            kernels.put(1, out)
            self.assertEqual(out[0], value + 1)
        # Each build gives another library.
        self.assertIs(tile2cu.load(source, on="reference", defines={"A": 1}), kernels)

        header.unlink()
        with self.assertRaisesRegex(tile2cu.BuildError, r"put\.cu:1:10: .*value\.h"):
            tile2cu.load(source, on="reference", defines={"A": 1})

    def test_a_fault_is_an_exception(self):
        library = shutil.copy(KERNELS.path, self.folder)
        x = np.ones(8, np.float32)
        kernels = tile2cu.load(library)
        report = r"kernels\.cu:\d+: error: out-of-bounds read .* at byte 32 of an allocation of 32"
        with self.assertRaisesRegex(tile2cu.EmulatorFault, report):
            kernels.saxpy(1, 1, x, np.ones(9, np.float32), 9)
        with self.assertRaisesRegex(tile2cu.EmulatorFault, "load the library again"):
            kernels.saxpy(1, 1, x, x, 8)
        tile2cu.load(library).saxpy(1, 1, x, x, 8)
        KERNELS.saxpy(1, 1, x, x, 8)
        self.assertEqual(x[7], 4)

    def test_many_libraries(self):
        def mappings():
            return len(Path("/proc/self/maps").read_text().splitlines())

        # More than would have room for their stacks, or for their device's addresses.
        count, before, x = 600, mappings(), np.zeros(1024, np.float32)
        for index in range(count):
            path = shutil.copy(KERNELS.path, self.folder / f"{index}.so")
            kernels = tile2cu.load(path)
            kernels.saxpy(2, 1, np.ones_like(x), x, 256)
            if index % 100 == 0:
                with self.assertRaises(tile2cu.EmulatorFault):
                    kernels.saxpy(8, 1, x[:1].copy(), x, 1024)
            os.remove(path)
        self.assertEqual(x[255], count)
        self.assertLess(mappings() - before, 10 * count)

    def test_a_library_needs_no_compiler(self):
        with mock.patch.dict(os.environ, TILE2CU="", PATH=""):
            self.assertIn("saxpy", list(tile2cu.load(shutil.copy(KERNELS.path, self.folder))))
            with self.assertRaisesRegex(tile2cu.BuildError, "without the compiler"):
                tile2cu.load(__file__)

    def test_other_libraries(self):
        with self.assertRaisesRegex(tile2cu.LoadError, "exports no kernels"):
            tile2cu.load(sys.modules["tile2cu._native"].__file__)
        with self.assertRaisesRegex(ValueError, "built already"):
            tile2cu.load(KERNELS.path, on="gpu")
        later = self.folder / "later.so"
        code = "void* tile2cu_library(void) { static long table[4] = {2}; return table; }"
        subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", later], input=code, text=True)
        with self.assertRaisesRegex(
            tile2cu.LoadError, "in format 2, and this package reads format 1"
        ):
            tile2cu.load(later)

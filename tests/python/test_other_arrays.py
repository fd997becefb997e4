"""JAX's arrays and any other library's."""

import os
import unittest

import numpy as np

import tile2cu
from tests.python.calls import KERNELS, gpu_kernel

try:
    os.environ["JAX_PLATFORMS"] = "cpu"
    import jax
except ImportError:
    jax = None


class Wrapper:
    """An array of another library, which has only DLPack's older form."""

    def __init__(self, array, device=1):
        self.array, self.device, self.streams = array, device, []

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self, *, stream=None):
        self.streams.append(stream)
        return self.array.__dlpack__()


class OtherArrays(unittest.TestCase):
    def test_the_library_is_told_the_stream(self):
        on_gpu, on_cpu = Wrapper(np.ones(1), device=2), Wrapper(np.ones(1))
        for stream in (4096, np.int64(4096), 0, None):
            for array in (on_gpu, on_cpu):
                with self.assertRaisesRegex(ValueError, "is on the CPU"):
                    gpu_kernel()(1, array, stream=stream)
        # DLPack calls the default stream 1.
        self.assertEqual(on_gpu.streams, [4096, 4096, 1, 1])
        self.assertEqual(on_cpu.streams, [None] * 4)

    def test_older_capsules(self):
        x, y = Wrapper(np.ones(4, np.float32)), Wrapper(np.ones(4, np.float32))
        KERNELS.saxpy(1, 2, x, y, 4)
        self.assertEqual(y.array[3], 3)
        y.__array_interface__ = {"data": (y.array.ctypes.data, True)}
        with self.assertRaisesRegex(ValueError, "'y' is read-only"):
            KERNELS.saxpy(1, 2, x, y, 4)

    @unittest.skipUnless(jax, "needs JAX")
    def test_jax_arrays_are_only_read(self):
        x, y = jax.numpy.ones((2, 2)), np.zeros((2, 2), np.float32)
        KERNELS.saxpy(1, 2, x, y, 4)
        self.assertEqual(y.sum(), 8)
        for target in (x, tile2cu.Strided(x), np.asarray(x)):
            with self.assertRaisesRegex(ValueError, "'y' is read-only"):
                KERNELS.saxpy(1, 2, y, target, 4)
        with self.assertRaisesRegex(ValueError, "'target' is read-only"):
            KERNELS.copy_span(1, y, x)
        self.assertEqual(x.sum(), 4)

import unittest

from tests.python.calls import KERNELS, ON_GPU, Calls

try:
    import cupy
except ImportError:
    cupy = None


@unittest.skipUnless(cupy and ON_GPU, "needs CuPy and a GPU")
class Cupy(Calls, unittest.TestCase):
    def put(self, array):
        return cupy.asarray(array)

    def get(self, array):
        return cupy.asnumpy(array)

    def test_current_stream_is_captured(self):
        x, y = self.counting(8), self.counting(8)
        cupy.cuda.Device().synchronize()
        with cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            KERNELS.saxpy(1, 1, x, y, 8)
            KERNELS.saxpy(1, 10, x, y, 8, stream=stream)
            graph = stream.end_capture()
            graph.launch()
            graph.launch()
            self.assertEqual(self.get(y)[1], 23)

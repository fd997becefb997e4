"""PyTorch's tensors: on the GPU, or on the CPU if the library is for the emulator."""

import functools
import unittest

import numpy as np

from tests.python.calls import KERNELS, ON_GPU, Calls

try:
    import torch

    from tile2cu.torch import operator
except ImportError:
    torch = None

DEVICE = "cuda" if ON_GPU else "cpu"
needs_gpu = unittest.skipUnless(ON_GPU, "needs a GPU")


@functools.cache
def registered(name):
    return operator(KERNELS[name], f"tests::{name}")


@unittest.skipUnless(torch, "needs PyTorch")
class Torch(Calls, unittest.TestCase):
    def put(self, array):
        return torch.from_numpy(array).to(DEVICE)

    def get(self, tensor):
        return tensor.cpu().numpy()

    def test_bfloat16_and_parameters(self):
        out = torch.nn.Parameter(torch.zeros(8, dtype=torch.bfloat16, device=DEVICE))
        KERNELS.fill_bf16(1, out, 1.5)
        self.assertEqual(out.tolist(), [1.5] * 8)

    @needs_gpu
    def test_wrong_device(self):
        for x in (torch.ones(8), np.ones(8, np.float32)):
            text = "'x' is on the CPU, but the kernel was built for the GPU"
            self.refused(ValueError, text, KERNELS.saxpy, 1, 1, x, self.counting(8), 8)

    @needs_gpu
    def test_streams(self):
        x, y, side = self.counting(8), self.counting(8), torch.cuda.Stream()
        KERNELS.saxpy(1, 0, x, y, 8)
        x.mul_(1)
        torch.cuda.synchronize()
        # On any other stream the kernel would overtake the doubling.
        with torch.cuda.stream(side):
            torch.cuda._sleep(50_000_000)
            x.mul_(2)
            KERNELS.saxpy(1, 1, x, y, 8)
        KERNELS.saxpy(1, 1, x, y, 8, stream=side)
        KERNELS.saxpy(1, 1, x, y, 8, stream=side.cuda_stream)
        torch.cuda.synchronize()
        self.assertEqual(y[1].item(), 7)

    @needs_gpu
    def test_graph(self):
        x, y, graph = self.counting(8), self.counting(8), torch.cuda.CUDAGraph()
        saxpy = registered("saxpy")
        with torch.cuda.graph(graph):
            KERNELS.saxpy(1, 1, x, y, 8)
            saxpy(1, 10.0, x, y, 8)
        self.assertEqual(y[1].item(), 1)
        graph.replay()
        graph.replay()
        self.assertEqual(y[1].item(), 23)

    def test_operator_keeps_the_rules(self):
        registered("saxpy")
        arguments = ([1], 2.0, self.counting(8), self.counting(8), 8)
        torch.library.opcheck(torch.ops.tests.saxpy.default, arguments)

    def test_compile(self):
        saxpy, blend, copy_any = map(registered, ("saxpy", "blend", "copy_any"))

        def model(x):
            y = x + 1
            saxpy((x.numel() + 127) // 128, 2.0, x, y, x.numel())
            turned = x.new_empty(4, x.numel() // 4)
            copy_any((3, 1), y.view(-1, 4).T, turned)
            out = x.new_empty(1, 4)
            terms = [(0.5, x), {"weight": 2.0, "values": y}]
            blend(1, (True, terms, [3.0, 1.0], -1, out))
            return turned * 2, out + 1

        mode = "reduce-overhead" if ON_GPU else None
        compiled = torch.compile(model, fullgraph=True, dynamic=True, mode=mode)
        # CUDA graphs are recorded on the second call, and replayed on the third.
        for shift, length in enumerate((160, 160, 160, 24)):
            x = self.counting(length) + shift
            turned, out = compiled(x)
            self.assertTrue(torch.equal(turned, (3 * x + 1).view(-1, 4).T * 2))
            self.assertTrue(torch.equal(out[0], 1 - 6.5 * x[:4]))

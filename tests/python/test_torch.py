"""PyTorch's tensors: on the GPU, or on the CPU if the library is for the emulator."""

import copy
import functools
import pickle
import unittest

import numpy as np

import tile2cu
from tests.python.calls import KERNELS, ON_GPU, Calls, gpu_kernel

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

    def test_calls_take_the_short_way(self):
        from tile2cu._tensor_fields import find_fields

        fields = find_fields()
        self.assertIsNotNone(fields)
        # The first call may come under any mode.
        with torch.inference_mode(), torch.device("meta"), torch._subclasses.FakeTensorMode():
            self.assertEqual(find_fields(), fields)

    def test_lazy_signs(self):
        z, out = torch.tensor([1 + 2j, 3 + 4j], device=DEVICE).conj(), self.counting(1)
        # A kernel for the GPU takes a shorter way to the same answer.
        for call in (
            lambda x: KERNELS.imaginary_part(1, x, out),
            functools.partial(gpu_kernel(), 1),
        ):
            self.refused(ValueError, "resolve_conj", call, z)
            for negated in (tile2cu.Strided(z.imag), z[:1].imag, torch._neg_view(self.counting(4))):
                self.refused(ValueError, "resolve_neg", call, negated)
        registered("imaginary_part")(1, z, out)
        self.assertEqual(out.item(), -2)
        self.refused(ValueError, "lazy sign", registered("imaginary_part"), 1, z, z[:1].imag)

    def test_tensors_without_memory(self):
        class Wrapper(torch.Tensor):
            @classmethod
            def __torch_dispatch__(cls, *_):
                raise NotImplementedError

        freed, out = self.counting(8).clone(), self.counting(1)
        tail = freed[4:]
        freed.untyped_storage().resize_(0)
        wrapper = torch.Tensor._make_wrapper_subclass(
            Wrapper, (4,), dtype=torch.float32, device=DEVICE
        )
        fake = torch._subclasses.FakeTensorMode().from_tensor(self.counting(4))
        zeros = torch._efficientzerotensor(4, device=DEVICE)
        for call in (lambda x: KERNELS.saxpy(1, 1, x, out, 1), functools.partial(gpu_kernel(), 1)):
            for tensor in (freed, tail, wrapper, fake, zeros, torch.ones(4, device="meta")):
                self.refused(ValueError, "'x' has no memory", call, tensor)
            for transform in (torch.vmap, torch.func.grad, torch.func.functionalize):
                self.refused(ValueError, "'x' has no memory", transform(call), self.counting(2, 4))
            self.refused(ValueError, "to_dense", call, self.counting(4).to_sparse())

    def test_a_write_spoils_what_autograd_has_saved(self):
        weight = self.counting(1, 4).requires_grad_()
        for write in (
            lambda x: KERNELS.saxpy(1, 1, self.counting(4), x, 4),
            lambda x: KERNELS.saxpy(1, 1, self.counting(4), tile2cu.Strided(x.detach()[:, ::2]), 1),
            lambda x: KERNELS.blend(1, (False, [(1, None)] * 2, (0, 0), 1, x)),
            lambda x: registered("saxpy")(1, 1.0, self.counting(4), x, 4),
        ):
            x = self.counting(1, 4)
            loss = (weight * x).sum()
            KERNELS.saxpy(1, 1, x, self.counting(4), 4)
            loss.backward(retain_graph=True)
            write(x)
            self.refused(RuntimeError, "modified by an inplace operation", loss.backward)

    def test_there_is_no_gradient(self):
        def through(saxpy, x):
            y = torch.zeros_like(x)
            saxpy(1, 2.0, x, y[:4], 4)
            return (y + x).sum()

        def over(saxpy, x):
            y = x * 1
            saxpy(1, 1.0, torch.ones_like(x), y, 4)
            return y.sum()

        for model in (through, over):
            compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
            for run, saxpy in (
                (model, KERNELS.saxpy),
                (model, registered("saxpy")),
                (compiled, registered("saxpy")),
            ):
                loss = run(saxpy, self.counting(4).requires_grad_())
                self.assertEqual(loss.item(), 18 if model is through else 10)
                self.refused(RuntimeError, "saxpy: a kernel has no gradient", loss.backward)

    def test_there_is_no_tangent(self):
        with torch.autograd.forward_ad.dual_level():
            x = torch.autograd.forward_ad.make_dual(self.counting(4), self.counting(4))
            for saxpy in (KERNELS.saxpy, registered("saxpy")):
                self.refused(RuntimeError, "has no gradient", saxpy, 1, 1.0, x, self.counting(4), 4)

    def test_gradient_of_ones_own(self):
        class Twice(torch.autograd.Function):
            @staticmethod
            def forward(_, x):
                y = torch.zeros_like(x)
                KERNELS.saxpy(1, 2, x, y, 4)
                return y

            @staticmethod
            def backward(_, gradient):
                return Twice.apply(gradient.contiguous())

        x = self.counting(4).requires_grad_()
        (Twice.apply(x) + x).sum().backward()
        KERNELS.saxpy(1, -1, x.grad, x, 4)
        self.assertEqual((x.tolist(), x.is_leaf), ([-3, -2, -1, 0], True))
        with torch.inference_mode(), torch.device(DEVICE):
            y = torch.zeros(4)
            KERNELS.saxpy(1, 1, x, y, 4)
            registered("saxpy")(1, 1.0, x, y, 4)
        self.assertEqual(y[0].item(), -6)

    def test_operator_takes_what_its_kernel_takes(self):
        out, scalars = self.put(np.zeros(4)), registered("scalars")
        scalars(np.int64(1), np.int8(-3), 2**64 - 1, np.True_, np.arange(3.0), np.float32(0.5), out)
        scalars(0, 0, 0, False, [0, 0, 0], 0, out)
        self.assertEqual(out.tolist(), [-3, 2**32 - 1, 2, 0.5])
        self.refused(OverflowError, "does not fit uint64", scalars, 1, 0, -1, True, [0] * 3, 0, out)

    def test_copies_of_a_module(self):
        layer = torch.nn.Linear(1, 1)
        layer.kernel, layer.saxpy = KERNELS.saxpy, registered("saxpy")
        for other in (copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
            y = self.counting(4)
            other.kernel(1, 1, y, y, 4)
            other.saxpy(1, 1.0, y, y, 4)
            self.assertEqual(y[1].item(), 4)

    def test_a_replaced_operator_keeps_its_kernel(self):
        first = operator(KERNELS.fill_int_16, "tests::fill")
        second = operator(KERNELS.mark_blocks, "tests::fill")
        out = self.put(np.zeros(16, np.int32))
        first(1, out, 5)
        second(1, out, 6)
        self.assertEqual(out[:2].tolist(), [6, 5])

    @needs_gpu
    def test_a_named_stream_waits_for_the_current_one(self):
        x, y = self.counting(8), self.counting(8)
        current, named = torch.cuda.Stream(), torch.cuda.Stream()
        KERNELS.saxpy(1, 0, x, y, 8)
        x.mul_(1)
        torch.cuda.synchronize()
        with torch.cuda.stream(current):
            torch.cuda._sleep(50_000_000)
            x.mul_(2)
            KERNELS.saxpy(1, 1, x, y, 8, stream=named)
        torch.cuda.synchronize()
        self.assertEqual(y[1].item(), 3)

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
            saxpy(tile2cu.blocks(x.numel(), 128), 2.0, x, y, x.numel())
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

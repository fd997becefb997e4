"""Operators that return new tensors, their gradients, keywords and lists."""

import functools
import unittest

import tile2cu
from tests.python.frameworks import DEVICE, kernels

try:
    import torch

    from tile2cu.torch import function, operator
except ImportError:
    torch = None


def sizes(x):
    return {"grid": tile2cu.blocks(x.numel(), 128), "n": x.numel()}


@functools.cache
def scaled_product():
    product = function(
        kernels().scaled_product,
        "tests::scaled_product",
        lambda x, y, factor=2.0: sizes(x) | {"out": torch.empty_like(x)},
        returns="out",
    )
    product.backward(
        kernels().scaled_product_backward,
        lambda x, y, factor, grad_out: (
            sizes(x) | {"grad_x": torch.empty_like(x), "grad_y": torch.empty_like(y)}
        ),
        {"x": "grad_x", "y": "grad_y"},
    )
    return product


@unittest.skipUnless(torch, "needs PyTorch")
class Functions(unittest.TestCase):
    def pair(self):
        return [torch.randn(20, 15, device=DEVICE, requires_grad=True) for _ in range(2)]

    def test_results_and_gradients_with_any_strides(self):
        x, y = self.pair()
        product = scaled_product()
        compiled = torch.compile(
            lambda x, y: product(x, y, factor=3.0), backend="aot_eager", fullgraph=True
        )
        for call, factor in (
            (product, 2.0),
            (lambda x, y: product(y=y, x=x, factor=0.5), 0.5),
            (compiled, 3.0),
        ):
            ours, theirs = call(x.T, y.T), factor * x.T * y.T
            torch.testing.assert_close(ours, theirs)
            # The gradient of a sum has no strides at all.
            torch.testing.assert_close(
                *(torch.autograd.grad(each.sum(), (x, y)) for each in (ours, theirs))
            )

    def test_pytorch_accepts_the_registration(self):
        scaled_product()
        checks = ("test_schema", "test_autograd_registration", "test_faketensor")
        outcome = torch.library.opcheck(
            torch.ops.tests.scaled_product.default, tuple(self.pair()), test_utils=checks
        )
        self.assertEqual(set(outcome.values()), {"SUCCESS"})

    def test_a_list_of_tensors(self):
        add_all = function(
            kernels().add_all,
            "tests::add_all",
            lambda terms: (
                sizes(terms[0]) | {"count": len(terms), "out": torch.empty_like(terms[0])}
            ),
            returns="out",
        )
        terms = [torch.full((200,), float(value), device=DEVICE) for value in (1, 10, 100)]
        self.assertEqual(add_all(terms).unique().tolist(), [111])
        self.assertEqual(
            torch.compile(lambda: add_all(terms[:2]), backend="aot_eager", fullgraph=True)()[0], 11
        )
        with self.assertRaisesRegex(ValueError, "a sequence of 4, not of 6"):
            add_all(terms * 2)
        with self.assertRaisesRegex(RuntimeError, "no autograd formula"):
            add_all([terms[0].requires_grad_()]).sum().backward()

    def test_keywords(self):
        x, y = torch.ones(5, device=DEVICE), torch.zeros(5, device=DEVICE)
        for saxpy in (kernels().saxpy, operator(kernels().saxpy, "tests::saxpy_by_name")):
            saxpy(1, 2.0, n=5, y=y, x=x)
            saxpy(grid=1, a=1.0, x=x, y=y, n=5)
            for wrong, message in (
                ({"a": 1}, "'a' twice"),
                ({"m": 1}, "'m' but takes only"),
                ({"y": y}, "'n' is missing"),
            ):
                with self.assertRaisesRegex(TypeError, message):
                    saxpy(1, 2.0, x, **wrong)
        self.assertEqual(y.tolist(), [6] * 5)

    def test_mistakes(self):
        with self.assertRaisesRegex(
            ValueError, "'x' must be a new array that scaled_product writes"
        ):
            function(kernels().scaled_product, "tests::wrong", lambda y: {}, returns="x")
        with self.assertRaisesRegex(ValueError, "'grad_z' is none of"):
            scaled_product().backward(kernels().scaled_product_backward, lambda grad_z: {}, {})

"""Kernels under jax.jit."""

import os
import unittest

import numpy as np
from numpy.testing import assert_array_equal

from tests.python.frameworks import ON, kernels

try:
    os.environ["JAX_PLATFORMS"] = "cuda" if ON == "gpu" else "cpu"
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    from tile2cu.jax import call
except ImportError:
    jax = None


def like(array):
    return jax.ShapeDtypeStruct(array.shape, array.dtype)


@unittest.skipUnless(jax, "needs JAX")
class Jax(unittest.TestCase):
    def setUp(self):
        self.x, self.y = jax.numpy.arange(300.0), jax.numpy.full(300, 2.0)

    def test_an_updated_array_is_returned_and_the_old_one_stays(self):
        updated = jax.jit(lambda x, y: call(kernels().saxpy, 3, 2.0, x + 1, y, 300) * 10)(
            self.x, self.y
        )
        assert_array_equal(updated, (2 * (np.arange(300) + 1) + 2) * 10)
        assert_array_equal(self.y, 2)

    def test_new_arrays_keywords_and_gradients(self):
        @jax.custom_vjp
        def product(x, y):
            return call(kernels().scaled_product, 3, x, y, factor=0.5, out=like(x), n=300)

        def backward(saved, grad):
            return call(
                kernels().scaled_product_backward, 3, *saved, 0.5, grad, like(grad), like(grad), 300
            )

        product.defvjp(lambda x, y: (product(x, y), (x, y)), backward)
        assert_array_equal(product(self.x, self.y), self.x)
        gradients = jax.jit(jax.grad(lambda x, y: product(x, y).sum(), (0, 1)))(self.x, self.y)
        assert_array_equal(gradients, [self.y / 2, self.x / 2])

    def test_spans_lists_and_vmap(self):
        batch = jax.numpy.arange(30).reshape(2, 3, 5)
        transposed = jax.jit(jax.vmap(lambda one: call(kernels().transpose, 1, one, like(one.T))))(
            batch
        )
        assert_array_equal(transposed, batch.transpose(0, 2, 1))
        total = call(kernels().add_all, 3, [self.x, self.y, self.x, None], 3, like(self.x), 300)
        assert_array_equal(total, 2 * self.x + 2)
        empty = jax.numpy.zeros(0)
        self.assertEqual(call(kernels().saxpy, 0, 1.0, empty, empty, 0).shape, (0,))

    def test_mistakes(self):
        with self.assertRaisesRegex(TypeError, "'x' must be an array of float32, not of int32"):
            call(kernels().saxpy, 3, 2.0, self.x.astype("int32"), self.y, 300)
        with self.assertRaisesRegex(TypeError, "only reads"):
            call(kernels().saxpy, 3, 2.0, like(self.x), self.y, 300)
        with self.assertRaisesRegex(TypeError, "'a' must be a number"):
            jax.jit(lambda a: call(kernels().saxpy, 3, a, self.x, self.y, 300))(2.0)

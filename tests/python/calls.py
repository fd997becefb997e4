"""What holds for every library's arrays. TILE2CU_LIBRARY is tests/exports/kernels.cu, built."""

import functools
import json
import os
import subprocess
import tempfile
from collections import namedtuple
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from numpy.testing import assert_array_equal

import tile2cu

KERNELS = tile2cu.load(os.environ["TILE2CU_LIBRARY"])
ON_GPU = KERNELS.on == "gpu"


@functools.cache
def gpu_kernel():
    """Return one without code that takes any array, to see what is refused before a launch."""
    pointer = {"kind": "pointer", "number": None, "const": True}
    kernel = {"name": "read", "takes_grid": True, "parameters": [{"name": "x", "type": pointer}]}
    text = json.dumps(json.dumps({"version": 1, "on": "gpu", "kernels": [kernel]}))
    code = f"""static void *entries[1], *table[] = {{(void*)1, 0, {text}, entries}};
               void* tile2cu_library(void) {{ return table; }}"""
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "empty.so")
        command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
        subprocess.run(command, input=code, text=True, check=True)
        return tile2cu.load(library).read


class Calls:
    """For a TestCase that has `put` and `get`, which convert from and to NumPy."""

    def counting(self, *shape, dtype=np.float32):
        return self.put(np.arange(np.prod(shape), dtype=dtype).reshape(shape))

    def refused(self, exception, text, kernel, *arguments, **keywords):
        with self.assertRaises(exception) as caught:
            kernel(*arguments, **keywords)
        self.assertIn(text, str(caught.exception))

    def test_pointers(self):
        x, y = self.counting(300), self.counting(301)
        KERNELS.saxpy(tile2cu.blocks(300, 128), 2, x, y, np.int64(300))
        assert_array_equal(self.get(y), [*range(0, 900, 3), 300])

    def test_one_array_twice_and_misaligned(self):
        x = self.counting(9)
        KERNELS.saxpy(1, 1.0, x[1:], x[1:], 8)
        assert_array_equal(self.get(x), np.arange(9) * 2)

    def test_empty_and_null(self):
        y = self.counting(4)
        KERNELS.saxpy(1, 1.0, None, y[:0], 0)
        KERNELS.saxpy(1, 1.0, tile2cu.Address(0), y, 0)
        assert_array_equal(self.get(y), range(4))

    def test_empty_grid(self):
        y = self.counting(4)
        KERNELS.saxpy(tile2cu.blocks(0, 128), 1.0, y[:0], y[:0], 0)
        KERNELS.saxpy((1, 0), 1.0, y, y, 4)
        KERNELS.copy_span(0, self.counting(0, 3), self.counting(0, 3))
        assert_array_equal(self.get(y), range(4))
        self.refused(TypeError, "'n' must be an integer", KERNELS.saxpy, 0, 1.0, y, y, "4")

    def test_grid_of_three_axes(self):
        marks = self.put(np.zeros(25, np.int32))
        KERNELS["mark_blocks"]((2, 3, 4), marks, -7)
        assert_array_equal(self.get(marks), [-7] * 24 + [0])

    def test_scalars(self):
        out = self.put(np.zeros(4))
        KERNELS.scalars([1], -128, 2**64 - 1, True, [1, 2, np.float32(3.5)], 0.1, out)
        assert_array_equal(self.get(out), [-128, 2**32 - 1, 3.5, 0.1])

    def test_span_of_the_extensions(self):
        source, target = self.counting(3, 5), self.put(np.zeros((3, 5), np.float32))
        KERNELS.copy_span(1, source, target)
        assert_array_equal(self.get(target), self.get(source))
        self.refused(
            ValueError, "'source' is in layout_right", KERNELS.copy_span, 1, source.T, target
        )

    def test_images_take_regions(self):
        source, target = self.counting(9, 11), self.put(np.zeros((5, 9), np.float32))
        KERNELS.copy_image(1, source[1:7:2, 3:8], target[2:, 1:6])
        assert_array_equal(self.get(target), np.pad(self.get(source)[1:7:2, 3:8], ((2, 0), (1, 3))))
        self.refused(
            ValueError, "'source' must have stride 1", KERNELS.copy_image, 1, source.T, target
        )
        colors = self.counting(6, 7, 3)
        KERNELS.green(1, colors[1:5, 2:], target[:4, :5])
        assert_array_equal(self.get(target)[:4, :5], self.get(colors)[1:5, 2:, 1])

    def test_spans(self):
        whole = self.counting(20, 40)
        views = {
            "copy_any": whole[1:18:2, 3:40:2].T,
            "copy_pitched": whole[2:, 4:23],
            "copy_columns": self.counting(21, 3).T,
        }
        for name, view in views.items():
            target = self.put(np.zeros(tuple(view.shape), np.float32))
            KERNELS[name]((2, 3), view, target)
            assert_array_equal(self.get(target), self.get(view), name)

    def test_struct_in_each_form(self):
        x = self.counting(8)
        term = namedtuple("Term", "values weight")
        members = {
            "is_on": True,
            "terms": [(0.5, x), term(x[4:], 2)],
            "offsets": (101, 1),
            "sign": -1,
        }
        for form in (dict, SimpleNamespace, lambda **named: tuple(named.values())):
            out = self.counting(1, 4)
            KERNELS.blend(1, form(**members, out=out))
            assert_array_equal(self.get(out), [[92, 89.5, 87, 84.5]])

    def test_host_function(self):
        x, y = self.counting(200), self.counting(200)
        KERNELS.scale_and_add(3, x, y)
        assert_array_equal(self.get(y), np.arange(200) * 4)
        self.refused(tile2cu.LaunchError, "invalid argument", KERNELS.scale_and_add, 0, x, y)

    def test_wrong_arrays(self):
        x, saxpy = self.counting(8), KERNELS.saxpy
        text = "saxpy: 'y' must be an array of float32, not of float64"
        self.refused(TypeError, text, saxpy, 1, 1, x, self.counting(8, dtype=np.float64), 8)
        self.refused(TypeError, "'x' must be an array of float32, not int", saxpy, 1, 1, 8, x, 8)
        self.refused(TypeError, "'n' must be an integer", saxpy, 1, 1, x, x, x[:1])
        self.refused(ValueError, "'x' is not contiguous", saxpy, 1, 1, x[::2], x, 4)
        y = self.counting(3)
        saxpy(1, 1, tile2cu.Strided(x[::2]), y, 3)
        assert_array_equal(self.get(y), [0, 2, 4])

    def test_wrong_spans(self):
        image, columns = self.counting(3, 4), KERNELS.copy_columns
        self.refused(ValueError, "'source' must have 2 axes", columns, 1, image[0], image)
        self.refused(ValueError, "must have length 3 on axis 0", columns, 1, image.T, image)
        self.refused(ValueError, "layout_left and needs stride 1", columns, 1, image, image)
        self.refused(ValueError, "'target' is in layout_right", KERNELS.copy_any, 1, image, image.T)
        long = self.counting(40000, 3).T
        self.refused(OverflowError, "40000, which does not fit int16", columns, 1, long, image)

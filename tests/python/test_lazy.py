"""Libraries for the GPU that are built without nvcc."""

import os
import re
import subprocess
import unittest
from pathlib import Path

import tile2cu
from tests.python.frameworks import ON

SOURCE = Path(__file__).with_name("lazy.cu")
NVCC_SECTION = b".nvFatBinSegment"


def load(*exports, **options):
    return tile2cu.load(SOURCE, exports or ["product", "sorted_roots"], on="gpu", **options)


def variants_in(library):
    """Return the paths for NVRTC, and the name and source of each kernel that it may compile."""
    strings = library.read_bytes().split(b"\0")
    [nvrtc] = (os.fsdecode(each) for each in strings if re.fullmatch(rb"/.*libnvrtc[.\w]*", each))
    sources = [each.decode() for each in strings if each.startswith(b"#include <tile2cu/device.h>")]
    names = [
        each.decode()
        for each in strings
        if re.fullmatch(rb"tile2cu::runtime::\w+_kernels::[\w<>]+", each)
    ]
    pairs = []
    for name in names:
        *_, space, function = name.partition("<")[0].split("::")
        pairs += [
            (name, text)
            for text in sources
            if f"::{space} " in text and re.search(rf"\b{function}\(", text)
        ]
    include = subprocess.check_output([os.environ["TILE2CU"], "--include-dir"], text=True).strip()
    return [nvrtc, include, Path(nvrtc).parents[1] / "include"], pairs


class Lazy(unittest.TestCase):
    def test_only_what_needs_the_program_takes_nvcc(self):
        library = load()
        self.assertEqual(list(library), ["product", "sorted_roots"])
        self.assertNotIn(NVCC_SECTION, library.path.read_bytes())
        self.assertIn(NVCC_SECTION, load("with_a_variable").path.read_bytes())

    @unittest.skipUnless("COMPILE_LAZILY" in os.environ, "needs the tests' build")
    def test_every_variant_compiles(self):
        paths, variants = variants_in(load(arch="sm_90a").path)
        self.assertIn("product_general", str([name for name, _ in variants]))
        for name, source in variants:
            cubin = subprocess.check_output(
                [os.environ["COMPILE_LAZILY"], *paths, "sm_90a", name, source]
            )
            self.assertTrue(cubin.startswith(b"\x7fELF"), name)

    @unittest.skipUnless(ON == "gpu", "needs a GPU")
    def test_every_variant_runs_also_when_a_graph_is_its_first_use(self):
        import torch

        for arch in ("sm_90a", "sm_80"):
            kernels = load(arch=arch)
            for n, k in ((136, 192), (135, 192), (136, 191)):
                a, b = (
                    torch.randint(-4, 5, (rows, k), device="cuda").bfloat16() for rows in (200, n)
                )
                c, graph = torch.empty(200, n, device="cuda"), torch.cuda.CUDAGraph()
                with torch.cuda.graph(graph):
                    kernels.product((2, 3), a, b, c, (200, n, k), 0.5)
                graph.replay()
                torch.testing.assert_close(c, a.float() @ b.float().T / 2, rtol=0, atol=0)
            values = torch.tensor([9.0, 1.0, 4.0], device="cuda")
            kernels.sorted_roots(1, values, [1, 10, 100], 1)
            self.assertEqual(values.tolist(), [10, 20, 30])

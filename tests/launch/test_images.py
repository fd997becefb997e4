"""Each image of a file holds the kernels that its launcher takes there."""

import re

from tests.driver.support import KERNEL
from tests.launch.support import NVCC, PRELUDE, LaunchTest

PAIRED_PRODUCT = (
    PRELUDE
    + """
[[cutile::hint(0, persistent = true, num_cta_in_cga = 2)]]
__tile_global__ void matmul(const __half* __restrict__ a, const __half* __restrict__ b,
                            float* __restrict__ c, int m, int k) {
  ct::partition_view a_tiles{ct::tensor_span{a, ct::extents{m, k}}, ct::shape<64, 64>{}};
  ct::partition_view b_tiles{ct::tensor_span{b, ct::extents{64, k}}, ct::shape<64, 64>{}};
  auto sum = ct::zeros<ct::tile<float, ct::shape<64, 64>>>();
  for (int step : ct::irange(0, k / 64))
    sum = ct::mma(a_tiles.load(ct::bid().x, step), ct::transpose(b_tiles.load(0, step)), sum);
  ct::store(c + ct::bid().x * 4096 + ct::iota<ct::tile<int, ct::shape<64, 64>>>(), sum);
}
"""
)


def holds(condition, image):
    """Evaluates a condition of the preprocessor or the launcher, for an image such as 90a."""
    for pattern, value in {
        r"!defined\(__CUDA_ARCH__\)": "False",
        r"defined\(__CUDA_ARCH_FEAT_SM90_ALL\)|image\.is_sm_90a": str(image == "90a"),
        r"defined\(__CUDA_ARCH_FAMILY_SPECIFIC__\)|image\.has_suffix": str(image[-1] in "af"),
        r"__CUDA_ARCH__|image\.arch": image.rstrip("af") + "0",
        "&&": "and",
        r"\|\|": "or",
        "!(?!=)": "not ",
    }.items():
        condition = re.sub(pattern, value, condition)
    return eval(condition)


class Images(LaunchTest):
    def choices(self, targets, images):
        """The target that the launcher takes in each image, which must have its body."""
        text = self.translate(KERNEL, "--arch", ",".join(f"sm_{each}" for each in targets))
        text = re.sub(r"&&\s+", "&& ", text.replace("\\\n", ""))
        guards = dict(re.findall(r"void put_kernel_sm_(\w+)\(.*\n#if (.*)", text))
        tests = re.findall(r"if \((image.*?)\)[\s{]+return start_kernel<put_kernel_sm_(\w+)>", text)
        self.assertEqual(len(tests), len(targets))
        self.assertIn("report_launch_error(cudaErrorNoKernelImageForDevice);", text)
        taken = [next((to for test, to in tests if holds(test, each)), None) for each in images]
        for image, target in zip(images, taken, strict=True):
            self.assertTrue(target is None or holds(guards[target], image), (image, target))
        return taken

    def test_the_launcher_takes_the_nearest_target(self):
        images = ["75", "80", "86", "89", "90", "90a", "100", "103", "120", "100f", "103a", "120a"]
        for targets, wanted in {
            "80 90a": [None, "80", "80", "80", "80", "90a", *["80"] * 6],
            "89 80": [None, "80", "80", *["89"] * 9],
            "90a 90 120a": [None, None, None, None, "90", "90a", *["90"] * 5, "120a"],
            "86 100f 103a": [None, None, *["86"] * 7, "100f", "103a", "86"],
            "100a 100": [None] * 6 + ["100"] * 3 + ["100a", "100", "100"],
        }.items():
            self.assertEqual(self.choices(targets.split(), images), wanted)

    def test_every_architecture_of_nvcc(self):
        plain = [code[3:] for code in self.call(NVCC, "--list-gpu-code").split() if code != "sm_75"]
        suffixed = ["90a", *(each + end for each in plain if len(each) == 3 for end in "af")]
        images = [*plain, "90a", "100f", "103f", "120f", "121f"]
        self.assertEqual(self.choices(plain + suffixed, images), images)

    def test_a_kernel_without_its_body_traps(self):
        self.translate(KERNEL, "--arch", "sm_80,sm_89")
        self.nvcc("-arch=compute_86", "-ptx", "-o", "out.ptx")
        entries = (self.folder / "out.ptx").read_text().split(".entry")[1:]
        acts = {
            re.search("sm_8[09]|image_marker", entry)[0]: re.search(r"st\.global|trap", entry)[0]
            for entry in entries
        }
        self.assertEqual(acts, {"sm_80": "st.global", "sm_89": "trap", "image_marker": "trap"})

    def test_tma_needs_no_routine_of_the_driver(self):
        targets = ["90", "110f", "121a"]
        text = self.translate(PAIRED_PRODUCT, "--arch", ",".join(f"sm_{each}" for each in targets))
        self.assertIn("tma_load(", text)
        codes = [f"-gencode=arch=compute_{each},code=sm_{each}" for each in targets]
        codes.append("-gencode=arch=compute_90,code=sm_120")
        self.nvcc(*codes, "-fatbin", "--no-compress", "-o", "out.fatbin")
        self.assertNotIn(b"__cuda_syscall", (self.folder / "out.fatbin").read_bytes())

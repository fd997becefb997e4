"""What becomes of the host program."""

import re

from tests.driver.support import PROGRAMS, DriverTest

SOURCE = """\
// Größe: a comment.
#include "größe.h"
#define LAUNCH(out) \\
  put<<<1>>>(out)
[[cutile::hint(0,
               occupancy = 1)]]
__tile_global__ void put(int* out) {
  int größe = kValue;  // the value
  *out = größe;
}
void   untouched( int* p ) { /* <<<1>>> */ LAUNCH(p); }
static_assert(__LINE__ == 12);
"""
HEADER = "#pragma once\nconstexpr int kValue = 7;\n__tile_global__ void declared();\n"


class Programs(DriverTest):
    def check(self, name, *options):
        result = self.tile2cu("run", PROGRAMS / name, "-DFROM_COMMAND_LINE=22", *options)
        self.assertEqual((result.stdout, result.stderr), ("passed\n", ""))

    def test_kernel_forms(self):
        self.check("kernel_forms.cu", "--on", "emulator")
        self.check("kernel_forms.cu", "--on", "reference")

    def test_by_address(self):
        self.check("by_address.cu", "--on", "emulator")
        self.check("by_address.cu", "--on", "reference")

    def test_several_parses(self):
        self.check("several_parses.cu", "--on", "emulator", "--arch", "sm_80,sm_90a")
        self.check("several_parses.cu", "--on", "reference")

    def test_nvcc_accepts_them(self):
        # Each program has its own main, so they are compiled as one file with that renamed.
        names = ["kernel_forms", "by_address", "several_parses"]
        self.write(
            "all.cu", "".join(f'#define main {n}\n#include "{n}.cu"\n#undef main\n' for n in names)
        )
        options = [
            "-DFROM_COMMAND_LINE=22",
            f"-I{PROGRAMS}",
            "--shared",
            "-Xnvcc",
            "-Werror=all-warnings",
        ]
        self.assertEqual(self.tile2cu("build", "all.cu", "-o", "all.so", *options).stderr, "")


class Textures(DriverTest):
    def test_ordinary_cuda_keeps_its_textures_and_surfaces(self):
        source = """#include <tile2cu/tile.h>
__global__ void fetch(cudaTextureObject_t image, float4* out) { *out = tex2D<float4>(image, 1, 2); }
__tile_global__ void paint(cudaSurfaceObject_t image) {
  tile2cu::map([image](int x) { surf2Dwrite(x, image, 4 * x, 0); }, tile2cu::arange<64>());
}
"""
        self.write("a.cu", source)
        self.assertIn("map", self.tile2cu("a.cu", "--dump-ir=barriers").stdout)
        self.assertEqual(self.tile2cu("build", "a.cu", "--shared", "-o", "a.so").stderr, "")


class Text(DriverTest):
    def translate(self, folder, save, *options):
        self.write(f"{folder}/größe.h", save(HEADER))
        self.write(f"{folder}/a.cu", save(SOURCE))
        self.tile2cu(f"{folder}/a.cu", "-o", "out.cu", *options)
        return (self.folder / "out.cu").read_bytes()

    def test_source_as_people_save_it(self):
        plain = self.translate("plain", str.encode)
        self.assertIn(b"void   untouched( int* p ) { /* <<<1>>> */ LAUNCH(p); }\n", plain)
        self.assertIn(
            b"#define LAUNCH(out) \\\n  (tile2cu::runtime::configure(1), put(out))\nvoid put(",
            plain,
        )
        windows = self.translate(
            "from Windows", lambda text: text.rstrip().replace("\n", "\r\n").encode("utf-8-sig")
        )
        self.assertEqual(windows, plain)
        latin = self.translate(
            "latin", lambda text: text.encode().replace("Größe".encode(), b"Gr\xf6\xdfe")
        )
        self.assertEqual(latin.replace(b"Gr\xf6\xdfe", "Größe".encode()), plain)

    def test_the_emulator_gets_the_same_kernels_and_lines_keep_their_numbers(self):
        gpu = self.translate("a", str.encode, "--line-directives").decode()
        emulator = self.translate("a", str.encode, "--on", "emulator").decode()
        before, kernels = gpu.split("static_assert(__LINE__ == 12);")
        self.assertIn("__global__", kernels)
        self.assertTrue(emulator.endswith(kernels))
        directive = list(re.finditer(r'#line (\d+) "a/a.cu"\n', before))[-1]
        self.assertEqual(int(directive[1]) + before.count("\n", directive.end()), 12)

    def test_quoted_includes_follow_the_output(self):
        header = self.write("source/plain.h", "")
        self.write(
            "source/a.cu",
            '#include "plain.h"\n#if 0\n#include "plain.h"\n#endif\n#include "stdio.h"\n',
        )
        (self.folder / "elsewhere").mkdir()
        self.tile2cu("source/a.cu", "-o", "elsewhere/a.cu")
        moved = (self.folder / "elsewhere/a.cu").read_text()
        self.assertEqual(
            re.findall(r'#include "(.*)"', moved), ["../source/plain.h"] * 2 + ["stdio.h"]
        )
        self.assertIn(f'#include "{header.resolve()}"', self.tile2cu("source/a.cu").stdout)

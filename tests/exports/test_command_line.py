import os
import shutil
import subprocess
import unittest
from pathlib import Path

from tests.driver.support import KERNEL, DriverTest

ROOT = Path(__file__).resolve().parents[2]
CLANGD = shutil.which("clangd-22")

REFUSED = """\
template <int N> __tile_global__ void generic(int* out) { *out = N; }
__tile__ int valued(int* out) { return *out; }
__device__ void on_device(int* out) { *out = 1; }
__global__ void plain(int* out) { *out = 1; }
void streamless(int* out) {}
float measuring(cudaStream_t stream) { return 0; }
__tile_global__ void elsewhere(int* out);
union Either { int i; float f; };
struct Holder { Either either; };
struct Bits { int low : 3; };
__tile__ void odd(Holder holder,
                  Bits bits,
                  int& written) {}
__tile_global__ void twice(int* out) { *out = 1; }
__tile_global__ void twice(float* out) { *out = 1; }
"""


class Exports(DriverTest):
    def test_refusals_are_located_and_write_nothing(self):
        self.write("k.cu", REFUSED)
        names = ["valued", "on_device", "plain", "streamless", "measuring", "elsewhere", "odd"]
        exports = [f"--export={name}" for name in names] + ["--export-all"]
        messages = self.tile2cu("k.cu", *exports, "-o", "o.cu", "--header", "o.h", status=1).stderr
        expected = {
            2: "returns void",
            3: "declare it __tile__",
            4: "not a tile kernel",
            5: "needs one cudaStream_t",
            6: "must return void",
            7: "must be defined",
            11: "a union",
            12: "a bit-field",
            13: "a reference",
            15: "two exports would be named 'twice'",
        }
        for line, text in expected.items():
            self.assertRegex(messages, rf"k\.cu:{line}:\d+: error: .*{text}")
        self.assertEqual(self.files(), ["k.cu"])

    def test_names_that_do_not_resolve(self):
        self.write("k.cu", REFUSED)
        exports = ["--export=missing", "--export=generic", "--export=twice"]
        messages = self.tile2cu("k.cu", *exports, status=1).stderr
        for line in (1, 2, 3):
            self.assertRegex(messages, rf"--export:{line}:\d+: error: ")
        self.assertIn("with its template arguments", messages)

    def test_a_tile_function_is_an_extension(self):
        self.write("k.cu", "__tile__ void put(int* out) { *out = 7; }")
        self.assertIn("--strict", self.tile2cu("k.cu", "--export=put", "--strict", status=1).stderr)

    def test_wrong_calls(self):
        self.write("k.cu", KERNEL)
        self.tile2cu("k.cu", "--header", "k.h", status=2)
        self.tile2cu("run", "k.cu", "--export-all", "--header", "k.h", status=2)
        self.tile2cu("k.cu", "--export-all", "--header", "k.cu", status=2)
        self.tile2cu("k.cu", "--export-all", "--header", "o", "-o", "./o", status=2)
        self.assertEqual(self.files(), ["k.cu"])

    def test_cpp_caller_of_a_library_on_the_reference(self):
        self.write("k.cu", REFUSED + "#define out 0")
        exports = ["--export=generic<5>", "--export=real=static_cast<void (*)(float*)>(twice)"]
        build = ["build", "k.cu", "--shared", "--on=reference", "-o", "k.so", "--header=k.h"]
        self.tile2cu(*build, *exports)
        self.write(
            "main.cpp",
            '#include "k.h"\nint main() { void* p; cudaMallocManaged(&p, 8); int* i = (int*)p;'
            "launch_generic_5(1, nullptr, i); launch_real(1, nullptr, (float*)p + 1);"
            "cudaDeviceSynchronize(); return 10 * *i + int(((float*)p)[1]); }",
        )
        cuda = f"-isystem{os.environ['CUDA_INCLUDE']}"
        command = ["c++", "-std=c++11", "-Wall", "-Werror", cuda, "main.cpp", "./k.so"]
        subprocess.run(command, cwd=self.folder, check=True)
        self.assertEqual(subprocess.run("./a.out", cwd=self.folder).returncode, 51)

    def test_a_tile_function_keeps_its_hints_and_restrict(self):
        self.write(
            "k.cu",
            "template <int W> [[cutile::hint(900, num_worker_warps_per_cta = W)]]\n"
            "__tile__ void put(int* __restrict__ out) { *out = 7; }\n",
        )
        output = self.tile2cu("k.cu", "--export=put<3>").stdout
        self.assertRegex(output, r"__launch_bounds__\(96.*\n?.*put_3\w*\(int\* __restrict__ out\)")


@unittest.skipUnless(CLANGD, "needs clangd 22")
class Editor(DriverTest):
    def test_clangd_finds_only_the_mistake(self):
        self.write(".clangd", self.tile2cu("--clangd-config").stdout)
        source = (ROOT / "tests" / "exports" / "kernels.cu").read_text()
        source += "__tile__ void calls(int* out) { mark_blocks(out, 1); }\n"
        source += "void launches(int* out) { mark_blocks<<<1>>>(out, 1); }\n"
        source += "__tile__ void mistaken() { ct::no_such_function(); }\n"
        self.write("k.cu", source)
        command = [CLANGD, "--check=k.cu", "--check-locations=false"]
        log = subprocess.run(command, cwd=self.folder, capture_output=True, text=True).stderr
        errors = [line for line in log.splitlines() if line.startswith("E[")]
        self.assertEqual(len(errors), 1, log)
        self.assertIn(
            f"Line {source.count(chr(10))}: no member named 'no_such_function'", errors[0]
        )

"""Cached programs and headers. tests/python/test_cache.py has what makes an entry stale."""

from pathlib import Path

from tests.driver.support import KERNEL, DriverTest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PROGRAM = f"""#include <cstdio>
#include "value.h"
[[cutile::hint(0, latency = 2)]] {KERNEL}
int main(int count, char**) {{ printf("%d", VALUE + count); }}
"""
TUNING = """{"format": "tile2cu-tuning", "version": 1, "arch": "sm_90a",
"best": {"macros": {}, "hints": {}}}"""


class Cache(DriverTest):
    def cached(self, *arguments, **options):
        return self.tile2cu(*arguments, TILE2CU_CACHE=str(self.folder / "cache"), **options)

    def products(self, ending):
        return list(self.folder.glob(f"cache/*.{ending}"))

    def test_run_and_build_share_a_program_and_its_warnings(self):
        self.write("a.cu", PROGRAM)
        self.write("value.h", "#define VALUE 10")
        first = self.cached("run", "a.cu", "--on=reference")
        self.assertEqual(first.stdout, "11")
        self.assertEqual(first.stderr.count("warning: the hint"), 1)
        again = self.cached("run", "a.cu", "--on", "reference", "--", "more")
        self.assertEqual((again.stdout, again.stderr), ("12", first.stderr))
        self.cached("build", "a.cu", "--on=reference", "-o", "a", "-MD")
        self.assertIn("value.h", (self.folder / "a.d").read_text())
        self.assertEqual(len(self.products("program")), 1)
        self.assertIn(
            "would overwrite",
            self.cached("build", "a.cu", "--on=reference", "-o", "value.h", status=2).stderr,
        )

        self.write("value.h", "#define VALUE 20")
        self.assertEqual(self.cached("run", "a.cu", "--on=reference").stdout, "21")

    def test_a_change_to_any_file_of_the_program_builds_again(self):
        files = {"a.cu": '#include "b.h"\n' + KERNEL, "b.h": "", "t.json": TUNING}
        for name, text in files.items():
            self.write(name, text)
        for machine in ("gpu", "reference"):
            call = ("load", "a.cu", "--export-all", "--tuning=t.json", "--on", machine)
            libraries = [self.cached(*call).stdout for _ in range(2)]
            self.assertEqual(*libraries)
            for name in files:
                files[name] += "\n"
                self.write(name, files[name])
                libraries.append(self.cached(*call).stdout)
                self.assertNotEqual(*libraries[-2:], name)

    def test_without_a_cache_all_is_the_same(self):
        self.write("file", "")
        nowhere = {"TILE2CU_CACHE": str(self.folder / "file/cache")}
        for name in ("matmul.cu", "kmeans.cu"):
            call = (EXAMPLES / name, "-o", "out.cu", "-MD")
            outputs = []
            for translate in (self.cached, lambda *words: self.tile2cu(*words, **nowhere)):
                translate(*call)
                outputs.append(
                    [(self.folder / each).read_text() for each in ("out.cu", "out.cu.d")]
                )
            self.assertEqual(*outputs)
        self.write("a.cu", KERNEL + "int main() { return 5; }")
        self.tile2cu("run", "a.cu", "--on=reference", status=5, **nowhere)
        self.assertIn(
            "cannot write to the cache",
            self.tile2cu("load", "a.cu", "--export-all", status=1, **nowhere).stderr,
        )

    def test_precompiled_headers_serve_other_flags_only_where_those_make_no_difference(self):
        self.write(
            "a.cu",
            "#include <cuda_fp16.h>\n__tile_global__ void put(int* out) { *out = N + MY_SIZE; }",
        )
        self.write("mine/other.h", "")
        for size in (1, 2):
            self.assertIn(
                f"*out = {4 + size};",
                self.cached("a.cu", "-DN=4", f"-DMY_SIZE={size}", "-Imine").stdout,
            )
        self.assertEqual(len(self.products("pch")), 1)
        self.write("mine/cuda_fp16.h", "#define MY_SIZE 30")
        self.assertIn("*out = 34;", self.cached("a.cu", "-DN=4", "-Imine").stdout)
        self.write("b.cu", "#include <cuda_fp16.h>\n__tile_global__ void put(my_half* out) {}")
        self.cached("b.cu", "-Dhalf=my_half")

"""The installed package, the tarball and the .deb, each used from a place it was not made for."""

import re
import shutil
import unittest

from tests.cmake.support import BUILD, CACHE, CMAKE, ROOT, OutsideTest, run


class Installed(OutsideTest):
    def package(self, generator, pattern):
        config = BUILD / "CPackConfig.cmake"
        run(CACHE["CMAKE_CPACK_COMMAND"], "-G", generator, "--config", config, cwd=self.folder)
        shutil.rmtree(self.folder / "_CPack_Packages")
        [package] = self.folder.glob(pattern)
        return package

    def check_independence(self, prefix):
        """Holds also where the checkout cannot be hidden."""
        found = self.outside(prefix / "bin" / "tile2cu", "--include-dir").strip()
        self.assertEqual(found, str((prefix / "lib" / "tile2cu" / "include").resolve()))
        self.assertTrue((prefix / "lib/tile2cu/selftest/bench/selftest/speeds.cu").exists())
        for file in prefix.glob("lib/cmake/tile2cu/*"):
            for place in (ROOT, BUILD):
                self.assertNotIn(f"{place}/", file.read_text(), file)

    def test_moved_installation_for_the_gpu_under_ninja(self):
        run(CMAKE, "--install", BUILD, "--prefix", self.folder / "first")
        prefix = (self.folder / "first").rename(self.folder / "moved here")
        self.check_independence(prefix)
        self.configure("Ninja", "gpu", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.assertIn("Translating fill.cu", self.make())
        generated = self.build / "kernels.tile2cu" / "fill.cu"
        self.assertIn("5321", generated.read_text())
        kernels = set(re.findall(rb"fill\w*?_(sm_80|sm_90a)", (self.build / "app").read_bytes()))
        self.assertEqual(kernels, {b"sm_80", b"sm_90a"})
        self.assertNotIn("Translating", self.make())

        self.change_header()
        self.outside(CMAKE, "--build", self.build, "--target", "kernels.tile2cu/fill.cu")
        self.assertIn("6321", generated.read_text())

    def test_tarball_on_the_emulator_under_make(self):
        run("tar", "xzf", self.package("TGZ", "*.tar.gz"), cwd=self.folder)
        [prefix] = [path for path in self.folder.glob("tile2cu-*") if path.is_dir()]
        self.check_independence(prefix)
        self.configure("Unix Makefiles", "emulator", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.make()
        self.assertEqual(self.outside(self.build / "app"), "5321\n")
        self.assertNotIn("Translating", self.make())
        self.change_header()
        self.make()
        self.assertEqual(self.outside(self.build / "app"), "6321\n")

        # The database lists the translation, and not the source.
        source, compiler = self.project / "fill.cu", prefix / "bin" / "tile2cu"
        self.assertIn(
            "6321",
            self.outside(compiler, source, "-p", self.build, "--export=fill<int,8>", "-DTUNED=0"),
        )

        tuning = self.project / "fill.tuning.json"
        tuning.write_text(tuning.read_text().replace('"0"', '"7"'))
        self.make()
        self.assertEqual(self.outside(self.build / "app"), "6328\n")

    @unittest.skipUnless(shutil.which("dpkg-deb"), "needs dpkg")
    def test_debian_package(self):
        package = self.package("DEB", "*.deb")
        for needed in run("dpkg-deb", "--field", package, "Depends").strip().split(", "):
            self.assertIn("install ok installed", run("dpkg-query", "--status", needed))
        run("dpkg-deb", "--extract", package, self.folder / "root")
        prefix = self.folder / "root" / "usr"
        self.check_independence(prefix)
        source = self.folder / "answer.cu"
        source.write_text(
            "#include <cstdio>\n__tile_global__ void put(int* out) { *out = 42; }\n"
            "int main() { int* out; cudaMallocManaged(&out, 4); put<<<1>>>(out);"
            'cudaDeviceSynchronize(); printf("%d", *out); }'
        )
        self.assertEqual(self.outside(prefix / "bin/tile2cu", "run", source, "--on=emulator"), "42")

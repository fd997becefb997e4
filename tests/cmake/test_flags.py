"""tile2cu_sources translates a file with the flags and for the architectures that compile it."""

import json
import re
import shutil
import subprocess
from pathlib import Path

from tests.cmake.support import BUILD, CMAKE, OutsideTest, run

ARCHITECTURES = """cmake_minimum_required(VERSION 3.22)
project(architectures LANGUAGES CXX CUDA)
find_package(tile2cu REQUIRED)
add_library(twice OBJECT)
tile2cu_sources(twice first.cu ARCH sm_90a)
tile2cu_sources(twice second.cu ARCH sm_80 sm_121a)
add_library(manual OBJECT)
tile2cu_sources(manual first.cu ARCH sm_86)
set_target_properties(manual PROPERTIES CUDA_ARCHITECTURES OFF)
foreach(target separable accepted older)
  add_library(${target} OBJECT)
  tile2cu_sources(${target} first.cu)
  set_target_properties(${target} PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES 90a)
endforeach()
set_target_properties(accepted PROPERTIES TILE2CU_ACCEPT_SEPARABLE_COMPILATION ON)
set_target_properties(older PROPERTIES CUDA_ARCHITECTURES "${OLDER}")
"""


class Flags(OutsideTest):
    def setUp(self):
        super().setUp()
        shutil.rmtree(self.project)
        shutil.copytree(Path(__file__).with_name("flags"), self.project)
        run(CMAKE, "--install", BUILD, "--prefix", self.folder / "prefix")
        self.prefix = f"-DCMAKE_PREFIX_PATH={self.folder / 'prefix'}"

    def test_two_configurations_in_one_build(self):
        both = ["-DCMAKE_CROSS_CONFIGS=all", "-DCMAKE_DEFAULT_CONFIGS=Debug;Release"]
        self.configure("Ninja Multi-Config", "emulator", self.prefix, "-DVALUE=7", *both)
        self.make()
        self.assertEqual(self.outside(self.build / "Debug/app"), "583117")
        self.assertEqual(self.outside(self.build / "Release/app"), "543127")

    def test_one_configuration_of_several(self):
        self.configure("Ninja Multi-Config", "emulator", self.prefix, "-DVALUE=7")
        log = self.outside(CMAKE, "--build", self.build, "--config", "Release")
        self.assertEqual(log.count("Translating"), 1)
        self.assertEqual(self.outside(self.build / "Release/app"), "543127")

    def test_nvcc_and_a_change_of_flags(self):
        release = [self.prefix, "-DCMAKE_BUILD_TYPE=Release"]
        self.configure("Unix Makefiles", "gpu", *release, "-DVALUE=7")
        self.make()
        output = self.build / "kernels/kernels.tile2cu/report.cu"
        self.assertIn("_sm_103f", output.read_text())
        self.assertIn("TILE2CU_EXPECT_SIZE(4, ::Settings)", output.read_text())
        self.configure("Unix Makefiles", "gpu")
        self.assertNotIn("Translating", self.make())
        self.configure("Unix Makefiles", "gpu", "-DVALUE=8")
        rules = ["-f", "kernels/CMakeFiles/kernels.dir/build.make"]
        self.outside("make", "-C", self.build, *rules, output.relative_to(self.build))
        self.assertIn("TILE2CU_EXPECT_MACRO(BY_FLAGS, 8)", output.read_text())

    def test_architectures_and_separable_compilation(self):
        (self.project / "CMakeLists.txt").write_text(ARCHITECTURES)
        for name in "first.cu", "second.cu":
            (self.project / name).touch()
        log = self.configure("Ninja", "gpu", self.prefix, "-DOLDER=87;90;100f;120a-real")
        self.assertEqual(re.findall(r"tile2cu_sources: (\w+) has separable", log), ["separable"])
        for entry in json.loads((self.build / "compile_commands.json").read_text()):
            if "twice" in entry["file"]:
                compiled = re.findall(r"arch=compute_(\w+)", entry["command"])
                self.assertEqual(compiled, ["90a", "80", "121a"])
            if "manual" in entry["file"]:
                self.assertNotIn("arch=", entry["command"])
        rules = (self.build / "build.ninja").read_text()
        self.assertEqual(rules.count("--arch sm_90a,sm_80,sm_121a"), 2)
        self.assertIn("--arch sm_87,sm_90,sm_100f,sm_120a", rules)
        refusal = subprocess.run([CMAKE, "-DOLDER=75", self.build], capture_output=True, text=True)
        self.assertIn('older has the architecture "75"', refusal.stderr)

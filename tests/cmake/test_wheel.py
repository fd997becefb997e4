"""The wheel and the tarball, without the checkout and the system's LLVM, Boost and CUDA."""

import os
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

from tests.cmake.support import BUILD, CACHE, CMAKE, NVCC, ROOT, hiding, run

LOADS = """
import tile2cu, sys
print(tile2cu.load(sys.argv[1], on="gpu", arch="sm_90a").matmul.name)
"""


def system_tools():
    libraries = [
        file
        for pattern in ("libLLVM*", "libclang*", "libboost_context*")
        for file in Path("/usr/lib").glob(f"*-linux-gnu/{pattern}")
    ]
    folders = [
        Path(CACHE["LLVM_DIR"]).resolve().parents[2],
        Path("/usr/include/boost"),
        NVCC.parents[1],
    ]
    # A tool in a folder that also holds the host's compiler cannot be hidden.
    return sorted({each.resolve() for each in libraries + folders} - {Path("/usr")}, reverse=True)


class Complete(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.hiding = hiding(*system_tools(), BUILD, ROOT)
        if not cls.hiding:
            raise unittest.SkipTest("needs mount namespaces")
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = folder = Path(scratch.name)
        config = BUILD / "CPackConfig.cmake"
        run(CACHE["CMAKE_CPACK_COMMAND"], "-G", "TGZ", "--config", config, cwd=folder)
        run("tar", "xzf", *folder.glob("*.tar.gz"), cwd=folder)
        [cls.unpacked] = [path for path in folder.glob("tile2cu-*") if path.is_dir()]

        pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
        settings = [f"cmake.define.TILE2CU_WHEEL_COMPILER={cls.unpacked}", "cmake.build-type=None"]
        settings = [f"--config-settings={each}" for each in settings]
        run(*pip, "wheel", "--no-build-isolation", "--no-deps", *settings, ROOT, cwd=folder)
        [wheel] = folder.glob("tile2cu-*.whl")
        run(sys.executable, "-m", "venv", "--without-pip", folder / "env")
        pip += ["--python", folder / "env/bin/python", "install", "--no-index", "--no-compile"]
        run(*pip, "--find-links", ROOT / ".cache/tools/cuda-wheels", f"{wheel}[cuda]")
        shutil.copytree(Path(__file__).with_name("project"), folder / "project")

    def alone(self, *command, **variables):
        variables |= {"PATH": f"{self.folder}/env/bin:/usr/bin:/bin", "HOME": self.folder}
        variables |= {name: os.environ[name] for name in ["TMPDIR"] if name in os.environ}
        return run(*self.hiding, *command, cwd=self.folder, env=variables)

    def example(self, name):
        return Path(self.alone("tile2cu", "--examples-dir").strip(), name)

    def test_nothing_of_the_system_is_in_reach(self):
        self.assertEqual(self.alone("find", ROOT, NVCC.parents[1].resolve(), "-mindepth", "1"), "")
        self.assertEqual(self.alone("sh", "-c", "command -v clang++-22 nvcc || true"), "")

    def test_the_command_runs_the_matmul(self):
        matmul = self.example("matmul.cu")
        self.assertIn("PASS matmul", self.alone("tile2cu", "run", matmul, "--on=emulator"))
        self.alone("tile2cu", "build", matmul, "-o", "for_gpu")
        self.assertIn(b"matmul_fast", (self.folder / "for_gpu").read_bytes())

    def test_python_builds_for_the_gpu(self):
        self.assertEqual(self.alone("python", "-c", LOADS, self.example("matmul.cu")), "matmul\n")

    def test_cmake_finds_the_package(self):
        self.alone(CMAKE, "-S", "project", "-B", "app", "-DMACHINE=emulator")
        self.alone(CMAKE, "--build", "app")
        self.assertEqual(self.alone("app/app"), "5321\n")

    def test_the_tarball_needs_only_a_toolkit(self):
        [toolkit] = self.folder.glob("env/lib/*/site-packages/nvidia/cu13")
        command = (
            self.unpacked / "bin/tile2cu",
            "run",
            self.example("softmax.cu"),
            "--on=emulator",
        )
        self.assertIn("PASS softmax", self.alone(*command, CUDA_HOME=toolkit))

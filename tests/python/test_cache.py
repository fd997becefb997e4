"""The cache of built libraries: never stale, and within its limit."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
import unittest
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np

import tile2cu

SOURCE = """#include <value.h>
#if __has_include("optional.h")
#include "optional.h"
#endif
#ifdef TILE2CU_ON_CPU
#include "cpu_only.h"
#endif
__tile_global__ void put(int* out) { *out = VALUE; }
"""


# The host's compiler, behind a script that can refuse, or change a file after its use.
COMPILER = """#!/bin/sh
[ -e tools/forbidden ] && exit 1
g++ "$@" || exit
case "$*" in *-shared*) [ ! -e tools/action ] || sh tools/action ;; esac
"""


class Cache(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(scratch.name)
        # It shares its folder with the program.
        environment = mock.patch.dict(os.environ, TILE2CU_CACHE=scratch.name)
        environment.start()
        self.addCleanup(environment.stop)
        for folder in ("early", "one", "two", "tools"):
            os.mkdir(folder)
        os.environ["PATH"] = f"{scratch.name}/tools:{os.environ['PATH']}"
        Path("compiler").write_text(COMPILER)
        Path("compiler").chmod(0o755)
        os.environ["CXX"] = os.path.abspath("compiler")
        Path("put.cu").write_text(SOURCE)
        Path("cpu_only.h").write_text("")
        Path("one/value.h").write_text("#define VALUE 1")
        Path("two/value.h").write_text("#define VALUE 2")
        self.point_at("one")
        self.options = {"include_dirs": ["absent", "early", "current"]}

    def point_at(self, folder):
        Path("current").unlink(missing_ok=True)
        os.symlink(folder, "current")

    def load(self):
        return tile2cu.load("put.cu", on="reference", **self.options)

    def value(self):
        out = np.zeros(1, np.int32)
        self.last = self.load()
        self.last.put(1, out)
        return out[0]

    def is_cached(self):
        """Whether the next load would give the library that the last has given."""
        (Path("tools") / "forbidden").touch()
        try:
            return self.load() is self.last
        except tile2cu.BuildError:
            return False
        finally:
            (Path("tools") / "forbidden").unlink()

    @contextmanager
    def during_each_build(self, action):
        Path("tools/action").write_text(action)
        yield
        Path("tools/action").unlink()

    def test_what_would_be_read_otherwise(self):
        self.assertEqual(self.value(), 1)
        for name in ("notes.txt", "early/other.h"):
            Path(name).touch()
        self.assertTrue(self.is_cached())

        for name in ("early/value.h", "optional.h", "tools/c++"):
            Path(name).touch()
            self.assertFalse(self.is_cached(), name)
            Path(name).unlink()
        os.symlink("two", "absent")
        self.assertFalse(self.is_cached())
        os.unlink("absent")
        for name in ("CPATH", "CPLUS_INCLUDE_PATH", "CXX", "NVCC_APPEND_FLAGS", "CUDA_HOME"):
            with mock.patch.dict(os.environ, {name: "two"}):
                self.assertFalse(self.is_cached(), name)
        self.assertTrue(self.is_cached())

        self.point_at("two")
        self.assertEqual(self.value(), 2)
        # Another process finds it by a pickle.
        code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).name)"
        pickled = pickle.dumps(self.load().put)
        self.assertEqual(
            subprocess.check_output([sys.executable, "-c", code], input=pickled), b"put\n"
        )

        # Only the host's compiler reads it, and its size and time stay.
        before = os.stat("cpu_only.h")
        Path("cpu_only.h").write_text("")
        os.utime("cpu_only.h", ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assertFalse(self.is_cached())

    def test_compilation_database_and_a_wrapped_compiler(self):
        os.environ["PATH"] = f"/usr/lib/ccache:{os.environ['PATH']}"
        entry = {"directory": os.getcwd(), "file": "put.cu", "command": "nvcc @flags -c put.cu"}
        Path("compile_commands.json").write_text(json.dumps([entry]))
        Path("flags").write_text("-Ione")
        self.options = {"options": ["-p", "."]}
        self.assertEqual(self.value(), 1)
        self.assertTrue(self.is_cached())
        Path("flags").write_text("-Itwo")
        self.assertEqual(self.value(), 2)
        Path("compile_commands.json").write_text(json.dumps([entry | {"command": "nvcc -Ione"}]))
        self.assertFalse(self.is_cached())

    def test_changes_during_a_build(self):
        with self.during_each_build("ln -sfn two current"):
            self.assertEqual(self.value(), 1)
        with self.during_each_build("echo '#define VALUE 3' >two/value.h"):
            self.assertEqual(self.value(), 2)
        self.assertFalse(self.is_cached())

    def test_size_limit(self):
        first = self.load()
        size = first.path.stat().st_size
        older = [Path(f"older-{index:024x}.so") for index in range(4)]
        for path in older:
            path.write_bytes(bytes(2 << 20))
        foreign = [Path(name) for name in ("libmine.so", f"{7:024x}.json")]
        for path in foreign:
            path.write_text("{}")
        self.assertIs(self.load(), first)

        headers = sum(path.stat().st_size for path in Path().glob("*.pch"))
        limit = (2 * size + headers >> 20) + 2
        os.environ["TILE2CU_CACHE_MB"] = str(limit)
        self.options["defines"] = {"OTHER": np.True_}
        second = self.load()
        used = sum(path.stat().st_size for path in Path().iterdir() if path.is_file())
        self.assertLessEqual(used, limit << 20)
        self.assertTrue(all(path.exists() for path in (*foreign, first.path, second.path)))

        os.environ["TILE2CU_CACHE_MB"] = "plenty"
        with self.assertRaisesRegex(tile2cu.BuildError, "TILE2CU_CACHE_MB must be"):
            self.load()

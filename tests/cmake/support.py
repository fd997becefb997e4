"""Builds a user's project outside the checkout."""

import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TILE2CU_BUILD", ROOT / "build"))
# The user's project takes the compilers and the toolkit that this build has.
CACHE = dict(
    (line.split(":")[0], line.split("=", 1)[1])
    for line in (BUILD / "CMakeCache.txt").read_text().splitlines()
    if line[:1].isalpha() and "=" in line
)
CMAKE, NVCC = CACHE["CMAKE_COMMAND"], Path(CACHE["CUDAToolkit_NVCC_EXECUTABLE"])


def hiding(*paths):
    """Returns the start of a command to which these paths look empty, if the system allows it."""
    kinds = {True: "-t tmpfs none", False: "--bind /dev/null"}
    mounts = "".join(
        f"mount {kinds[each.is_dir()]} {shlex.quote(str(each))} && "
        for each in paths
        if each.exists()
    )
    start = ["unshare", "--map-root-user", "--mount", "sh", "-c", mounts + 'exec "$@"', "sh"]
    trial = subprocess.run(["env", *start, "true"], capture_output=True)
    return start if trial.returncode == 0 else []


# The rest of the checkout may hold the CUDA toolkit.
HIDING = hiding(BUILD, *(ROOT / name for name in ("cmake", "runtime", "tests")))


def run(*command, **options):
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert result.returncode == 0, f"{command} failed:\n{result.stdout[-6000:]}"
    return result.stdout


def commit_checkout(folder, *paths):
    """Returns the URL of a new repository that holds the working tree, or these parts of it."""
    listed = run("git", "ls-files", "-z", "-co", "--exclude-standard", "--", *paths, cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    run(*git, "init", "--initial-branch=main")
    run(*git, "add", "--all")
    run(*git, "-c", "commit.gpgsign=false", "commit", "--message=The working tree")
    return folder.as_uri()


class OutsideTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.project = self.folder / "with space"
        self.build = self.project / "build"
        shutil.copytree(Path(__file__).with_name("project"), self.project)

    def outside(self, *command):
        return run(*HIDING, *command, cwd=self.folder)

    def configure(self, generator, machine, *options):
        toolkit = [f"-DCMAKE_CUDA_COMPILER={NVCC}", f"-DCUDAToolkit_ROOT={NVCC.parents[1]}"]
        folders = ["-S", self.project, "-B", self.build]
        return self.outside(
            CMAKE, "-G", generator, f"-DMACHINE={machine}", *folders, *toolkit, *options
        )

    def make(self):
        return self.outside(CMAKE, "--build", self.build)

    def change_header(self):
        header = self.project / "include" / "settings.h"
        header.write_text(header.read_text().replace("1000", "2000"))

"""Everything that a build depends on, so that the cache can tell when any of it changes.

The compiler lists each path that it looks at, found or not. That covers a header that newly shadows
another, `__has_include`, links and `-p`. What the tools after it read is worked out here.
"""

import os
import re
import stat
import sysconfig
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

Stamp = list[int] | None
"""What a path leads to: None for nothing, no numbers for a folder."""

# What tile2cu, nvcc, the host's compilers and their usual wrappers read.
_VARIABLES = re.compile(
    r"(C|C_INCLUDE_|CPLUS_INCLUDE_|COMPILER_|LIBRARY_|LD_LIBRARY_|LD_RUN_|CUDA_)?PATH"
    r"|CUDA_HOME|CC|(CUDA|CUDAHOST)?CXX|GCC_EXEC_PREFIX|CCC_OVERRIDE_OPTIONS|SOURCE_DATE_EPOCH"
    r"|(SYSTEM_)?INCLUDES|LIBRARIES|(C|CPP|CXX|CUDA|LD|PTXAS_|CUDAFE_|NVVM_|OCG_)FLAGS"
    r"|(NVCC|CCACHE|NIX)_\w+"
)
_TOOLS = ("nvcc", "/usr/local/cuda/bin/nvcc", "c++", "g++", "clang++", "gcc", "cc", "ld", "as")
_TOOL_VARIABLES = ("CUDACXX", "CXX", "NVCC_CCBIN")
# Relative to nvcc's folder. Wheels upgrade these one by one.
_PARTS_OF_NVCC = (
    *("nvcc.profile", "cudafe++", "ptxas", "fatbinary", "nvlink"),
    *("../nvvm/bin/cicc", "../nvvm/libdevice/libdevice.10.bc", "../lib64/libcudart_static.a"),
)
_LIBRARY_FOLDERS = ("/usr/local/lib", "/usr/lib", "/usr/lib64")
_SECOND_NS = 10**9


def variables() -> dict[str, str]:
    return {name: text for name, text in sorted(os.environ.items()) if _VARIABLES.fullmatch(name)}


def stamp(path: str) -> Stamp:
    """The time of the last change, unlike that of the last write, cannot be set back."""
    try:
        state = os.stat(path)
    except OSError:
        return None
    return [] if stat.S_ISDIR(state.st_mode) else [state.st_ino, state.st_ctime_ns, state.st_size]


def _tools() -> Iterator[str]:
    """Every place on PATH counts, since the first may be a wrapper that calls the next."""
    names = [*_TOOLS, *filter(None, map(os.getenv, _TOOL_VARIABLES))]
    yield from names
    yield from (os.path.join(folder, name) for folder in os.get_exec_path() for name in names)


def _parts_of_nvcc(paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        if os.path.basename(path) == "nvcc" and os.path.isfile(path):
            folder = os.path.dirname(os.path.realpath(path))
            yield from (os.path.join(folder, part) for part in _PARTS_OF_NVCC)


def _values(words: Sequence[str], short: str, long: str) -> list[str]:
    """Of `-xVALUE`, `-x VALUE` and `--long VALUE`."""
    joined = [word.removeprefix(short) for word in words if word.startswith(short)]
    return [*filter(None, joined), *(b for a, b in pairwise(words) if a in (short, long))]


def _named_files(options: Sequence[str]) -> Iterator[str]:
    """Yield what the options may name for nvcc and the linker: files, and libraries by `-l`."""
    texts = [*options, *(text for name, text in variables().items() if name.endswith("FLAGS"))]
    words = [word for text in texts for word in re.split(r"[,=@]", text) if word != "-Xnvcc"]
    words += [word for text in texts if " " in text for word in re.split(r"[\s,=@]+", text)]
    yield from filter(os.path.isfile, words)
    places = [*_values(words, "-L", "--library-path"), *os.getenv("LIBRARY_PATH", "").split(":")]
    places += [*_LIBRARY_FOLDERS, f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}"]
    for name in _values(words, "-l", "--library"):
        files = [name[1:]] if name.startswith(":") else [f"lib{name}.so", f"lib{name}.a"]
        yield from (os.path.join(place, file) for place in places for file in files)


def _prerequisites(rules: str) -> Iterator[str]:
    for word in re.findall(r"(?:\\.|[^\s\\])+", rules):
        if not word.endswith(":"):
            yield re.sub(r"\\([ #])|\$(\$)", r"\1\2", word)


def _inode(path: str) -> int:
    try:
        return os.stat(path).st_ino
    except OSError:
        return 0


class Observer:
    """Has the tools of one build report what they read, to a folder whose path has no space."""

    def __init__(self, scratch: Path, options: Sequence[str]) -> None:
        self._scratch, self._started = scratch, time.time_ns()
        # Where each path led when it was used.
        self._inodes = {(path, _inode(path)) for path in (*_tools(), *_named_files(options))}
        self.options = ["-MF", str(scratch / "own")]
        self.environment = os.environ | {
            "TMPDIR": str(scratch),
            "TILE2CU_LOOKUPS": str(scratch / "lookups"),
            "SUNPRO_DEPENDENCIES": str(scratch / "gcc"),
            # With the line above, version 4.7 compiles nothing. It has no hits here anyway.
            "CCACHE_DISABLE": "1",
            "CC_PRINT_HEADERS": "1",
            "CC_PRINT_HEADERS_FILE": str(scratch / "clang"),
        }

    def _report(self, name: str) -> str:
        path = self._scratch / name
        return os.fsdecode(path.read_bytes()) if path.exists() else ""

    def _is_older(self, found: Stamp) -> bool:
        """Some file systems keep only whole seconds, or even ones."""
        changed = found[1] if found else 1
        return changed + (2 * _SECOND_NS if changed % _SECOND_NS == 0 else 0) <= self._started

    def stamps(self) -> dict[str, Stamp] | None:
        """Return None if something changed during the build, which may have read it before."""
        lookups = (line.split(" ", 1) for line in self._report("lookups").split("\0")[:-1])
        inodes = self._inodes | {(path, int(inode)) for inode, path in lookups}
        inodes = {each for each in inodes if not each[0].startswith(f"{self._scratch}/")}
        read = {*_prerequisites(self._report("own") + self._report("gcc"))}
        read |= {re.sub(r"\\(.)", r"\1", line) for line in self._report("clang").splitlines()}
        paths = {path for path in read if not path.startswith(f"{self._scratch}/")}
        paths |= {path for path, _ in inodes}
        stamps = {path: stamp(path) for path in (*paths, *_parts_of_nvcc(paths))}
        is_unmoved = all(_inode(path) == inode for path, inode in inodes)
        return stamps if is_unmoved and all(map(self._is_older, stamps.values())) else None

"""Loads the kernels of a source file or a library."""

import atexit
import json
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from tile2cu import _gpu, _native
from tile2cu._adapters import plain_number
from tile2cu._build import run_compiler
from tile2cu._errors import LoadError
from tile2cu._native import Kernel

_ELF_MAGIC = b"\x7fELF"
_ONLY_FOR_BUILDS = ("-g", "-l", "-L", "--sanitize", "--seed=", "--profile")

Machine = Literal["gpu", "emulator", "reference"]
PathLike = str | os.PathLike[str]


def _spell(described: Mapping[str, Any]) -> str:
    kind = described["kind"]
    if kind == "scalar":
        return str(described["number"])
    if kind == "pointer":
        return f"{'const ' if described['const'] else ''}{described['number'] or 'any'}*"
    if kind == "array":
        return f"{_spell(described['element'])}[{described['length']}]"
    if kind == "span":
        axes = ", ".join("?" if extent is None else str(extent) for extent in described["extents"])
        return f"span<{_spell(described['members'][0]['type']).removesuffix('*')}, {axes}>"
    return f"({', '.join(_spell_named(described['members']))})"


def _spell_named(items: Sequence[Mapping[str, Any]]) -> list[str]:
    return [f"{item['name']}: {_spell(item['type'])}" for item in items]


def _signature(kernel: Mapping[str, Any]) -> str:
    parameters = ["grid"] * kernel["takes_grid"] + _spell_named(kernel["parameters"])
    return f"{kernel['name']}({', '.join(parameters)})"


class Library:
    """Has each kernel as an attribute and as an item, and iterates over their names."""

    def __init__(self, path: Path, load_again: Callable[[], "Library"]) -> None:
        self._kernels: dict[str, Kernel] = {}
        self._load_again = load_again
        self.path = path
        for table, text in _native.open_library(os.fsencode(path)):
            description = json.loads(text)
            self.on: Machine = description["on"]
            for index, kernel in enumerate(description["kernels"]):
                self._kernels[kernel["name"]] = Kernel(
                    self, table, index, kernel, self.on == "gpu", _signature(kernel)
                )
        vars(self).update(self._kernels)

    def __getitem__(self, name: str) -> Kernel:
        if name not in self._kernels:
            raise KeyError(f"no kernel {name!r} among {', '.join(self)}")
        return self._kernels[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._kernels)

    def __repr__(self) -> str:
        return f"<library of {', '.join(self)}>"

    def __copy__(self) -> "Library":
        return self

    def __deepcopy__(self, _: object) -> "Library":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """As of a function, a pickle holds where the code is found, and not the code."""
        return self._load_again, ()

    # Defining it would slow down the way to every kernel.
    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Kernel: ...


_opened: dict[Path, tuple[object, Library]] = {}


def _private_copy(path: Path) -> Path:
    """It stays until the process ends, since the emulator reads source lines from it."""
    folder, owner = tempfile.mkdtemp(prefix="tile2cu-"), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # Not a forked child.
            shutil.rmtree(folder, ignore_errors=True)

    return Path(shutil.copy(path, folder))


def _open(path: Path, load_again: Callable[[], Library]) -> Library:
    state = path.stat()
    stamp = (state.st_ino, state.st_mtime_ns, state.st_size)
    if path in _opened:
        earlier_stamp, earlier = _opened[path]
        if stamp == earlier_stamp and not any(earlier[name].has_stopped for name in earlier):
            return earlier
    # The system would answer a path that it has opened before with the old code.
    library = Library(_private_copy(path) if path in _opened else path, load_again)
    _opened[path] = stamp, library
    return library


def _listed(values: Any) -> list[str]:
    return [str(each) for each in ([values] if isinstance(values, str | os.PathLike) else values)]


def spell_macro(value: object) -> str:
    return f"{value}".lower() if isinstance(plain_number(value), bool) else f"{value}"


@dataclass(frozen=True)
class Source:
    """A tile program, with the arguments of `load`."""

    path: Path
    exports: list[str]
    on: Machine | None
    arch: list[str]
    defines: dict[str, str]
    include_dirs: list[str]
    options: list[str]

    @staticmethod
    def of(
        path: PathLike,
        exports: Any,
        on: Machine | None,
        arch: Any,
        defines: Mapping[str, object],
        include_dirs: Any,
        options: Any,
    ) -> "Source":
        folders = [str(Path(folder).absolute()) for folder in _listed(include_dirs)]
        plain = Source(Path(path).resolve(), _listed(exports), on, _listed(arch), {}, folders, [])
        return plain.with_settings(defines, _listed(options))

    def with_settings(self, defines: Mapping[str, object], options: Sequence[str]) -> "Source":
        macros = {name: spell_macro(value) for name, value in defines.items()}
        return replace(self, defines=self.defines | macros, options=[*self.options, *options])

    @property
    def machine(self) -> Machine:
        return self.on or ("gpu" if _gpu.architectures() else "emulator")

    def _targets(self) -> Sequence[str]:
        return self.arch or (_gpu.architectures() if self.machine == "gpu" else ())

    def target_for(self, device: int | None) -> str:
        """Return the target whose code runs on that GPU, or on the CPU."""
        own = None if device is None else _gpu.architecture_of(device)
        return own if own and own in self._targets() else next(iter(self._targets()), "sm_90a")

    def _flags(self) -> list[str]:
        flags = [f"--arch={target}" for target in self._targets()]
        flags += [f"--export={function}" for function in self.exports] or ["--export-all"]
        flags += [f"-I{folder}" for folder in self.include_dirs]
        return flags + [f"-D{name}={value}" for name, value in self.defines.items()]

    def explain(self) -> str:
        """Return the compiler's report as JSON."""
        # The report is of the code for the GPU, and nothing is built or linked for it.
        options = [word for word in self.options if not word.startswith(_ONLY_FOR_BUILDS)]
        return run_compiler(
            "explain", self.path, ["--json", "--no-ptxas", *self._flags(), *options]
        ).output

    def build(self) -> tuple[Library, str]:
        """Return the library, and the compiler's warnings."""
        while True:
            answer = run_compiler(
                "load", self.path, [f"--on={self.machine}", *self._flags(), *self.options]
            )
            library = Path(answer.output.splitlines()[-1])
            load_again = partial(
                load,
                self.path,
                self.exports,
                on=self.on,
                arch=self.arch,
                defines=self.defines,
                include_dirs=self.include_dirs,
                options=self.options,
            )
            try:
                return _open(library, load_again), answer.warnings
            except (FileNotFoundError, LoadError):
                # Another process may just have trimmed the cache.
                if library.exists():
                    raise


def load(
    path: PathLike,
    exports: str | Sequence[str] = (),
    *,
    on: Machine | None = None,
    arch: str | Sequence[str] = (),
    defines: Mapping[str, object] | None = None,
    include_dirs: PathLike | Sequence[PathLike] = (),
    options: Sequence[str] = (),
) -> Library:
    """Return the kernels of a tile program, which is built if need be, or of a shared library.

    `exports` are as for `--export`; the default is every tile kernel that is not a template.
    `on` defaults to the GPU if there is one, else to the emulator. `options` go to `tile2cu build`.
    """
    path = Path(path).resolve()
    with path.open("rb") as file:
        is_library = file.read(len(_ELF_MAGIC)) == _ELF_MAGIC
    if is_library:
        if any((exports, on, arch, defines, include_dirs, options)):
            raise ValueError(f"{path} is built already, so it takes no options")
        return _open(path, partial(load, path))

    library, messages = Source.of(
        path, exports, on, arch, defines or {}, include_dirs, options
    ).build()
    if messages:
        warnings.warn(messages, stacklevel=2)
    return library

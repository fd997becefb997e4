"""Loads the kernels of a source file or a library."""

import atexit
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from tile2cu import _gpu, _native
from tile2cu._adapters import plain_number
from tile2cu._build import build
from tile2cu._errors import LoadError
from tile2cu._native import Kernel

_ELF_MAGIC = b"\x7fELF"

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


def _spell_macro(value: object) -> str:
    return f"{value}".lower() if isinstance(plain_number(value), bool) else f"{value}"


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

    machine = on or ("gpu" if _gpu.architectures() else "emulator")
    targets = _listed(arch) or (_gpu.architectures() if machine == "gpu" else [])
    flags = [f"--on={machine}", *(f"--arch={target}" for target in targets)]
    flags += [f"--export={function}" for function in _listed(exports)] or ["--export-all"]
    folders = [str(Path(folder).absolute()) for folder in _listed(include_dirs)]
    macros = {name: _spell_macro(value) for name, value in (defines or {}).items()}
    flags += [f"-I{folder}" for folder in folders]
    flags += [*(f"-D{name}={value}" for name, value in macros.items()), *_listed(options)]
    load_again = partial(
        load,
        path,
        _listed(exports),
        on=on,
        arch=_listed(arch),
        defines=macros,
        include_dirs=folders,
        options=_listed(options),
    )
    while True:
        library = build(path, flags)
        try:
            return _open(library, load_again)
        except (FileNotFoundError, LoadError):
            # Another process may just have trimmed the cache.
            if library.exists():
                raise

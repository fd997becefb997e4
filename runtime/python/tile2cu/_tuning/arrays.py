"""The arrays that a call writes. They are put back before each trial, and compared after it."""

import contextlib
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from tile2cu._arguments import Address, Strided

# By the bytes of an element. Other tiles add in another order.
_TOLERANCES = {1: 0.25, 2: 2e-2, 4: 1e-3, 8: 1e-9}


def arrays_in(
    path: str, described: Mapping[str, Any], value: Any
) -> Iterator[tuple[str, Any, bool]]:
    """Yield the name of each array in an argument, the array, and whether the kernel writes it."""
    kind = described["kind"]
    if kind in ("pointer", "span") and value is not None:
        pointer = described if kind == "pointer" else described["members"][0]["type"]
        yield path, value.array if isinstance(value, Strided) else value, not pointer["const"]
    elif kind == "array" and described["element"]["kind"] != "scalar":
        for index, item in enumerate(value):
            yield from arrays_in(f"{path}[{index}]", described["element"], item)
    elif kind == "struct":
        members = described["members"]
        is_in_order = hasattr(value, "__getitem__") and not hasattr(value, "_fields")
        for index, member in enumerate(members):
            if isinstance(value, dict):
                item = value[member["name"]]
            elif is_in_order:
                item = (
                    value
                    if [each["type"]["kind"] for each in members] == ["array"]
                    else value[index]
                )
            else:
                item = getattr(value, member["name"])
            yield from arrays_in(f"{path}.{member['name']}", member["type"], item)


def without_history() -> contextlib.AbstractContextManager[Any]:
    torch = sys.modules.get("torch")
    return torch.no_grad() if torch else contextlib.nullcontext()


def _copy(array: Any) -> Any:
    return array.clone() if hasattr(array, "clone") else array.copy()


def _is_close(first: Any, other: Any, before: Any, tolerance: float | None) -> bool:
    kind = str(first.dtype)
    if "float" not in kind and "complex" not in kind:
        return bool((first == other).all())
    if tolerance is None:
        tolerance = _TOLERANCES[first.itemsize // (2 if "complex" in kind else 1)]
    if first.itemsize < 4:
        widen = (lambda a: a.float()) if hasattr(first, "float") else lambda a: a.astype("float32")
        first, other, before = map(widen, (first, other, before))
    numpy = sys.modules.get("numpy")
    with numpy.errstate(all="ignore") if numpy else contextlib.nullcontext():
        is_finite = first - first == 0
        # What the kernel leaves alone may be anything, and must not set the scale.
        written = abs(first[is_finite & (first != before)])
        scale = float(written.mean()) if len(written) else 0.0
        is_near = is_finite & (abs(first - other) <= tolerance * (abs(first) + scale))
        return bool((is_near | (first == other) | ((first != first) & (other != other))).all())


class Outputs:
    def __init__(
        self, parameters: Sequence[Any], values: Sequence[Any], scratch: Collection[str]
    ) -> None:
        self.arrays: list[Any] = []
        self._written: dict[str, tuple[Any, Any]] = {}
        self._uncompared: set[str] = set()
        self._first: dict[str, Any] | None = None
        for parameter, value in zip(parameters, values, strict=True):
            for path, array, is_written in arrays_in(parameter["name"], parameter["type"], value):
                if isinstance(array, Address) and is_written:
                    raise ValueError(f"'{path}' is an Address, so tuning cannot put it back")
                if not hasattr(array, "__dlpack_device__"):
                    continue
                self.arrays.append(array)
                if is_written:
                    self._written[path] = array, None
                if parameter["name"] in scratch:
                    self._uncompared.add(path)

    def save(self) -> None:
        self._written = {path: (array, _copy(array)) for path, (array, _) in self._written.items()}

    def restore(self) -> None:
        for array, before in self._written.values():
            array[...] = before

    def differing(self, tolerance: float | None) -> str | None:
        """Return the name of an array that is not as it was at the first call of this."""
        compared = [path for path in self._written if path not in self._uncompared]
        if self._first is None:
            self._first = {path: _copy(self._written[path][0]) for path in compared}
        for path in compared:
            if not _is_close(self._first[path], *self._written[path], tolerance):
                return path
        return None

"""Kernels as PyTorch's custom operators, which torch.compile and CUDA graphs can hold.

An operator takes tensors, numbers and lists of numbers, so structs are taken apart on the way in
and put together again before the launch.
"""

import itertools
import keyword
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from tile2cu._adapters import plain_number
from tile2cu._arguments import in_order, parameter_names
from tile2cu._functions import Arguments, Function, number_type
from tile2cu._native import Kernel
from tile2cu._tensors import increment_versions, record_writes
from tile2cu._tuning.tuned import Tuned

Type = Mapping[str, Any]

# An operator's integers are signed, so the upper half of uint64 travels as negative numbers.
_WORD = 2**64


@dataclass(frozen=True)
class _Part:
    """A parameter or a piece of one: an argument of the operator, or else made of `parts`."""

    name: str
    parts: tuple["_Part", ...] = ()
    wraps_array: bool = False
    """Its only member is an array, whose value stands for it."""
    number: str = ""
    """The type of a scalar, or of the elements of a list."""
    is_list: bool = False


@dataclass(frozen=True)
class _Argument:
    name: str
    schema_type: str
    is_written: bool = False


def _take_apart(name: str, path: str, described: Type, arguments: list[_Argument]) -> _Part:
    """Return the shape of a value, and add the operator's arguments for it."""
    kind = described["kind"]
    if kind == "struct":
        members = described["members"]
        parts = [
            _take_apart(m["name"], f"{path}_{m['name']}", m["type"], arguments) for m in members
        ]
        wraps_array = [member["type"]["kind"] for member in members] == ["array"]
        return _Part(name, tuple(parts), wraps_array=wraps_array)
    if kind == "array" and described["element"]["kind"] != "scalar":
        indices = range(described["length"])
        parts = [
            _take_apart(str(i), f"{path}_{i}", described["element"], arguments) for i in indices
        ]
        return _Part(name, tuple(parts))

    while keyword.iskeyword(path) or any(other.name == path for other in arguments):
        path += "_"
    if kind in ("scalar", "array"):
        number, is_list = described.get("element", described)["number"], kind == "array"
        arguments.append(_Argument(path, number_type(number) + "[]" * is_list))
        return _Part(name, number=number, is_list=is_list)
    pointer = described if kind == "pointer" else described["members"][0]["type"]
    tensor = "Tensor" if pointer["const"] else f"Tensor(a{len(arguments)}!)"
    arguments.append(_Argument(path, tensor + "?" * (kind == "pointer"), not pointer["const"]))
    return _Part(name)


def _pack_number(part: _Part, value: Any) -> Any:
    value = plain_number(value)
    limit = {"uint64": _WORD, "bool": 2}.get(part.number)
    if limit is None or not isinstance(value, (int, torch.SymInt)):
        return value
    if not 0 <= value < limit:
        raise OverflowError(f"'{part.name}' has {value}, which does not fit {part.number}")
    return value - _WORD if value >= _WORD // 2 else value


def _flatten(part: _Part, value: Any) -> list[Any]:
    if part.is_list:
        return [[_pack_number(part, each) for each in value]]
    if not part.parts:
        return [_pack_number(part, value) if part.number else value]
    is_named = isinstance(value, dict) or hasattr(value, "_fields")
    is_in_order = not is_named and hasattr(value, "__getitem__")
    if is_in_order and part.wraps_array:
        return _flatten(part.parts[0], value)
    if (is_named or is_in_order) and len(value) != len(part.parts):
        names = ", ".join([each.name for each in part.parts])
        raise TypeError(f"'{part.name}' must have exactly the members ({names})")
    flat = []
    for index, each in enumerate(part.parts):
        if isinstance(value, dict):
            flat += _flatten(each, value[each.name])
        else:
            flat += _flatten(each, value[index] if is_in_order else getattr(value, each.name))
    return flat


def _assemble(part: _Part, values: Iterator[Any]) -> Any:
    if part.number == "uint64":
        return [each % _WORD for each in next(values)] if part.is_list else next(values) % _WORD
    if not part.parts:
        return next(values)
    items = tuple(_assemble(each, values) for each in part.parts)
    return items[0] if part.wraps_array else items


class Operator:
    """A kernel that PyTorch knows as `namespace::name`. It is called as the kernel is."""

    def __init__(self, kernel: Kernel, name: str) -> None:
        self.kernel, self.name = kernel, name
        self._takes_grid = kernel.description["takes_grid"]
        self._names = parameter_names(kernel.description)
        self._arguments = [_Argument("grid", "SymInt[]")] * self._takes_grid
        parts = [_Part("grid", number="int32", is_list=True)] * self._takes_grid
        for each in kernel.description["parameters"]:
            parts.append(_take_apart(each["name"], each["name"], each["type"], self._arguments))
        self._whole = _Part(kernel.name, tuple(parts))
        self._register(name)

    def _register(self, name: str) -> None:
        # torch.library.custom_op would leave autograd out of an operator that returns nothing.
        namespace, _, own_name = name.rpartition("::")
        schema = ", ".join(f"{each.schema_type} {each.name}" for each in self._arguments)
        self._library = torch.library.Library(namespace, "FRAGMENT")
        self._library.define(f"{own_name}({schema}) -> ()", tags=torch.Tag.pt2_compliant_tag)
        self._library.impl(own_name, self._launch, "CompositeExplicitAutograd")
        self._library.impl(own_name, self._launch_with_history, "Autograd")
        torch.library.register_fake(name, lambda *_: None, lib=self._library)
        self._registered = getattr(getattr(torch.ops, namespace), own_name).default

    def _vacate_name(self) -> None:
        """Whoever holds this operator goes on calling its own kernel."""
        self._library._destroy()
        self._register(f"{self.name}_replaced_{next(_replacements)}")

    def _tensors(self, values: tuple[Any, ...], *, written: bool) -> list[torch.Tensor]:
        pairs = zip(self._arguments, values, strict=True)
        tensors = (value for each, value in pairs if each.is_written == written)
        return [value for value in tensors if isinstance(value, torch.Tensor)]

    def _launch(self, *values: Any) -> None:
        with torch.no_grad():
            self.kernel(*_assemble(self._whole, iter(values)))

    def _launch_with_history(self, *values: Any) -> None:
        written, read = (self._tensors(values, written=which) for which in (True, False))
        if any(tensor.is_conj() or tensor.is_neg() for tensor in written):
            raise ValueError(
                f"{self.name}: cannot write a tensor with a lazy sign; resolve it first"
            )
        record_writes(self.name, written, read)
        increment_versions(written)
        with torch._C._AutoDispatchBelowAutograd():
            self._registered(*values)

    def __call__(self, *values: Any, **named: Any) -> None:
        if named:
            values = in_order(self.name, self._names, values, named)
        if self._takes_grid and values and not isinstance(values[0], (list, tuple)):
            values = ([values[0]], *values[1:])
        self._registered(*_flatten(self._whole, values))

    def __copy__(self) -> "Operator":
        return self

    def __deepcopy__(self, _: object) -> "Operator":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return operator, (self.kernel, self.name)


_operators: dict[str, Operator] = {}
_replacements = itertools.count(1)


def _check_name(name: str) -> None:
    if name.count("::") != 1:
        raise ValueError(f"an operator's name has the form namespace::name, unlike {name!r}")


def function(
    kernel: Kernel | Tuned, name: str, arguments: Arguments, returns: str | Sequence[str] = ()
) -> Function:
    """Register an operator that returns new tensors, and whose parameters are those of `arguments`.

    Those that have the name of one of the kernel's go to it. `arguments` returns a dict of the
    others: the grid, sizes, and new tensors, of which `returns` names the results.
    """
    _check_name(name)
    return Function(kernel, name, arguments, returns)


def operator(kernel: Kernel, name: str) -> Operator:
    """Register `kernel` as `namespace::name`, in place of an earlier kernel of that name.

    PyTorch is told that the kernel writes every array whose elements are not const.
    """
    _check_name(name)
    if name in _operators and _operators[name].kernel is not kernel:
        _operators.pop(name)._vacate_name()
    if name not in _operators:
        _operators[name] = Operator(kernel, name)
    return _operators[name]

"""Kernels as PyTorch's custom operators, which torch.compile and CUDA graphs can hold.

An operator takes tensors, numbers and lists of numbers, so structs are taken apart on the way in
and put together again before the launch.
"""

import keyword
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from tile2cu._native import Kernel

Type = Mapping[str, Any]


@dataclass(frozen=True)
class _Part:
    """A parameter or a piece of one: an argument of the operator, or else made of `parts`."""

    name: str
    parts: tuple["_Part", ...] = ()
    wraps_array: bool = False
    """Its only member is an array, whose value stands for it."""


@dataclass(frozen=True)
class _Argument:
    name: str
    schema_type: str
    is_written: bool = False


def _number_type(number: str) -> str:
    return "bool" if number == "bool" else "SymInt" if "int" in number else "float"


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
    if kind == "scalar":
        arguments.append(_Argument(path, _number_type(described["number"])))
    elif kind == "array":
        arguments.append(_Argument(path, _number_type(described["element"]["number"]) + "[]"))
    else:
        pointer = described if kind == "pointer" else described["members"][0]["type"]
        tensor = "Tensor" if pointer["const"] else f"Tensor(a{len(arguments)}!)"
        arguments.append(_Argument(path, tensor + "?" * (kind == "pointer"), not pointer["const"]))
    return _Part(name)


def _flatten(part: _Part, value: Any) -> list[Any]:
    if not part.parts:
        return [value]
    is_in_order = isinstance(value, (list, tuple)) and not hasattr(value, "_fields")
    if is_in_order and part.wraps_array:
        return _flatten(part.parts[0], value)
    if isinstance(value, (list, tuple, dict)) and len(value) != len(part.parts):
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
    if not part.parts:
        return next(values)
    items = tuple(_assemble(each, values) for each in part.parts)
    return items[0] if part.wraps_array else items


def operator(kernel: Kernel, name: str) -> Callable[..., None]:
    """Register `kernel` as `namespace::name`, and return a function that is called as it is.

    PyTorch is told that the kernel writes every array whose elements are not const.
    """
    takes_grid = kernel.description["takes_grid"]
    arguments = [_Argument("grid", "SymInt[]")] * takes_grid
    parts = [_Part("grid")] * takes_grid
    for each in kernel.description["parameters"]:
        parts.append(_take_apart(each["name"], each["name"], each["type"], arguments))
    whole = _Part(kernel.name, tuple(parts))

    def launch(*values: Any) -> None:
        kernel(*_assemble(whole, iter(values)))

    registered = torch.library.custom_op(
        name,
        launch,
        mutates_args=[each.name for each in arguments if each.is_written],
        schema=f"({', '.join(f'{each.schema_type} {each.name}' for each in arguments)}) -> ()",
    )
    registered.register_fake(lambda *_: None)

    def call(*values: Any) -> None:
        flat = _flatten(whole, values)
        if takes_grid and not isinstance(flat[0], (list, tuple)):
            flat[0] = [flat[0]]
        registered(*flat)

    return call

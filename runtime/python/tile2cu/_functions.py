"""Kernels as PyTorch operators that return new tensors, and their gradients."""

import inspect
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from tile2cu._arguments import parameter_names

Arguments = Callable[..., Mapping[str, Any]]
Type = Mapping[str, Any]

_ANNOTATIONS: dict[object, str] = {
    int: "SymInt",
    float: "float",
    bool: "bool",
    torch.Tensor: "Tensor",
    torch.Tensor | None: "Tensor?",
    list[int]: "SymInt[]",
    list[float]: "float[]",
    list[torch.Tensor]: "Tensor[]",
}


def number_type(number: str) -> str:
    return "bool" if number == "bool" else "SymInt" if "int" in number else "float"


def _unwrapped(described: Type) -> Type:
    """A struct of only an array is given as that array."""
    kinds = [member["type"]["kind"] for member in described.get("members", ())]
    return (
        described["members"][0]["type"]
        if described["kind"] == "struct" and kinds == ["array"]
        else described
    )


def _pointer_in(described: Type) -> Type | None:
    """Of an array, or of a list of them."""
    inner = described["element"] if described["kind"] == "array" else described
    if inner["kind"] == "span":
        return inner["members"][0]["type"]
    return inner if inner["kind"] == "pointer" else None


def _schema_type(name: str, described: Type) -> str:
    inner = described.get("element", described)
    brackets = "[]" * (described["kind"] == "array")
    if inner["kind"] == "scalar":
        return number_type(inner["number"]) + brackets
    if not _pointer_in(described):
        raise TypeError(
            f"'{name}' is a struct; take its members, and put it together in the function"
        )
    return "Tensor" + brackets


def _each(change: Callable[[torch.Tensor], Any], value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_each(change, item) for item in value]
    return change(value) if isinstance(value, torch.Tensor) else value


class Function:
    """An operator whose parameters are those of `arguments`, which adds what the kernel lacks."""

    def __init__(
        self,
        kernel: Any,
        name: str,
        arguments: Arguments,
        returns: str | Sequence[str],
        known_types: Mapping[str, str] | None = None,
    ) -> None:
        self.kernel, self.name, self._arguments = kernel, name, arguments
        self._returns_one = isinstance(returns, str)
        self._returns = [returns] if isinstance(returns, str) else list(returns)
        self._described = {
            each["name"]: _unwrapped(each["type"]) for each in kernel.description["parameters"]
        }
        self._signature = inspect.signature(arguments)
        self._inputs = list(self._signature.parameters)
        self._written = [each for each in self._inputs if self._is_written(each)]
        for each in self._returns:
            if not self._is_written(each) or each in self._inputs:
                raise ValueError(f"{name}: '{each}' must be a new array that {kernel.name} writes")
        hints = typing.get_type_hints(arguments)
        self._types = {
            each: self._type_of(each, hints, known_types or {})
            for each in self._inputs + self._returns
        }
        self._operator = torch.library.custom_op(
            name, self._launch, mutates_args=self._written, schema=self._schema()
        )
        self._operator.register_fake(self._pretend)
        namespace, _, own_name = name.partition("::")
        self._registered = getattr(getattr(torch.ops, namespace), own_name).default

    def _is_written(self, name: str) -> bool:
        pointer = _pointer_in(self._described[name]) if name in self._described else None
        return pointer is not None and not pointer["const"]

    def _type_of(self, name: str, hints: Mapping[str, Any], known: Mapping[str, str]) -> str:
        if name in known:
            return known[name]
        if name in hints:
            if hints[name] not in _ANNOTATIONS:
                raise TypeError(f"{self.name}: an operator cannot take '{name}: {hints[name]}'")
            return _ANNOTATIONS[hints[name]]
        default = getattr(self._signature.parameters.get(name), "default", inspect.Parameter.empty)
        if name not in self._described:
            return _ANNOTATIONS.get(type(default), "Tensor" + "?" * (default is None))
        return _schema_type(name, self._described[name]) + "?" * (default is None)

    def _schema(self) -> str:
        parameters = []
        for index, (name, parameter) in enumerate(self._signature.parameters.items()):
            kind = self._types[name]
            if name in self._written:
                kind = kind.replace("Tensor", f"Tensor(a{index}!)")
            default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
            parameters.append(f"{kind} {name}{default}")
        results = [self._types[each] for each in self._returns]
        return f"({', '.join(parameters)}) -> ({', '.join(results)})"

    def _all_arguments(self, values: Sequence[Any]) -> dict[str, Any]:
        defaults = [each.default for each in self._signature.parameters.values()][len(values) :]
        given = dict(zip(self._inputs, [*values, *defaults], strict=True))
        for name, value in given.items():
            # Gradients, and what torch.compile passes, have any strides.
            if name not in self._written and self._described.get(name, {}).get("layout") not in (
                "strided",
                "left",
            ):
                given[name] = _each(torch.Tensor.contiguous, value)
        names = parameter_names(self.kernel.description)
        return {name: value for name, value in given.items() if name in names} | dict(
            self._arguments(**given)
        )

    def _results(self, named: Mapping[str, Any]) -> Any:
        results = tuple(named[name] for name in self._returns)
        return results[0] if len(results) == 1 else results or None

    def _pretend(self, *values: Any) -> Any:
        return self._results(self._all_arguments(values))

    def _launch(self, *values: Any) -> Any:
        named = self._all_arguments(values)
        padded = dict(named)
        for name, described in self._described.items():
            if (
                described["kind"] == "array"
                and described["element"]["kind"] == "pointer"
                and name in named
            ):
                padded[name] = [*named[name], *[None] * (described["length"] - len(named[name]))]
        with torch.no_grad():
            self.kernel(**padded)
        return self._results(named)

    def __call__(self, *values: Any, **named: Any) -> Any:
        results = self._registered(*values, **named)
        return (results,) if len(self._returns) == 1 and not self._returns_one else results

    def backward(self, kernel: Any, arguments: Arguments, gradients: Mapping[str, str]) -> None:
        """Give the operator a gradient, and save for it what `arguments` takes.

        That may be any input, any result, and for a result `y` its gradient `grad_y`. `gradients`
        names, for each input that has one, the parameter in which the kernel leaves it.
        """
        known = self._types | {f"grad_{name}": self._types[name] for name in self._returns}
        taken = list(inspect.signature(arguments).parameters)
        for name, choices in [
            *((n, list(known)) for n in taken),
            *((n, self._inputs) for n in gradients),
        ]:
            if name not in choices:
                raise ValueError(f"{self.name}: '{name}' is none of {', '.join(choices)}")
        results = list(dict.fromkeys(gradients.values()))
        backward = Function(kernel, f"{self.name}_backward", arguments, results, known)
        saved_names = [name for name in taken if name in self._types]

        def save(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
            outputs = [output] if len(self._returns) == 1 else output
            named = dict(zip(self._inputs + self._returns, [*inputs, *outputs], strict=True))
            tensors: list[torch.Tensor] = []

            def set_aside(tensor: torch.Tensor) -> slice:
                tensors.append(tensor)
                return slice(len(tensors) - 1, None)

            ctx.named = {name: _each(set_aside, named[name]) for name in saved_names}
            ctx.nothing = {
                name: [None] * len(named[name])
                for name in self._inputs
                if self._types[name] == "Tensor[]"
            }
            ctx.save_for_backward(*tensors)

        def differentiate(ctx: Any, *incoming: Any) -> tuple[Any, ...]:
            tensors = ctx.saved_tensors

            def restored(value: Any) -> Any:
                if isinstance(value, list):
                    return [restored(item) for item in value]
                return tensors[value][0] if isinstance(value, slice) else value

            named = {name: restored(value) for name, value in ctx.named.items()}
            named |= {
                f"grad_{name}": each for name, each in zip(self._returns, incoming, strict=True)
            }
            computed = backward(*(named[name] for name in taken))
            found = {name: computed[results.index(result)] for name, result in gradients.items()}
            needed = zip(self._inputs, ctx.needs_input_grad, strict=False)
            return tuple(
                found.get(name) if is_needed and name in found else ctx.nothing.get(name)
                for name, is_needed in needed
            )

        self._operator.register_autograd(differentiate, setup_context=save)

    def __copy__(self) -> "Function":
        return self

    def __deepcopy__(self, _: object) -> "Function":
        return self

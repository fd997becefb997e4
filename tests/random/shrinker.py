"""Makes a failing kernel smaller, until no single edit leaves it failing in the same way."""

import copy
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from math import prod
from pathlib import Path

from tests.emulated import Tools
from tests.random.program import BLOCK, NAME, Array, Kernel, Statement, walk
from tests.random.runner import Batch, Fault
from tests.random.values import I32, Range, Value, tile_type

STAGES = ("translate", "compile", "run", "compare")
JUMP = re.compile(r"\b(break|continue);")
CANDIDATES_A_BATCH = 16
# Takes a copy of the kernel, in which it finds its statement by the text.
Edit = Callable[[Kernel], None]


def _lists(statements: list[Statement]) -> Iterator[list[Statement]]:
    yield statements
    for statement in walk(statements):
        if statement.body is not None:
            yield from (statement.body, statement.orelse)


def _drop(kernel: Kernel, is_unwanted: Callable[[Statement], bool]) -> bool:
    dropped = False
    for statements in list(_lists(kernel.body)):
        kept = [statement for statement in statements if not is_unwanted(statement)]
        dropped |= len(kept) < len(statements)
        statements[:] = kept
    return dropped


def _tidy(kernel: Kernel) -> None:
    """Drops what uses a name that is gone, and then what has no effect."""
    parameters = {a.name for a in kernel.arrays} | {n.text for n in kernel.numbers}

    def is_orphan(statement: Statement) -> bool:
        return not known.issuperset(NAME.findall(statement.text))

    def is_dead(statement: Statement) -> bool:
        if statement.body is not None:
            return not statement.body and not statement.orelse
        return not statement.has_effect and uses.count(statement.defines) == 1

    while True:
        known = parameters | {statement.defines for statement in walk(kernel.body)}
        uses = NAME.findall(kernel.code())
        if not _drop(kernel, is_orphan) and not _drop(kernel, is_dead):
            return


def _plain_access(kernel: Kernel, value: Value, is_written: bool) -> str:
    """Pointers to a new array for `value`, with a part for each block if it is written."""
    size, values = prod(value.shape or ()), value.range.clipped(value.element.exact)
    name = f"p{1000 + 2 * int(value.text[1:]) + is_written}"
    count = size * (kernel.blocks if is_written else 1)
    if all(array.name != name for array in kernel.arrays):
        first = Range(0, 1) if is_written else values
        kernel.arrays.append(Array(name, value.element, count, first, is_written, True))
    base = f"{name} + {BLOCK} * {size}" if is_written and kernel.blocks > 1 else name
    return base if value.shape is None else f"{base} + ct::iota<{tile_type(I32, value.shape)}>()"


def _delete(kernel: Kernel, statement: Statement) -> list[Statement]:
    return []


def _load_instead(kernel: Kernel, statement: Statement) -> list[Statement]:
    value = statement.value
    text = f"auto {value} = ct::load({_plain_access(kernel, value, False)});"
    return [replace(statement, text=text, hint="", has_effect=False)]


def _store_only(kernel: Kernel, statement: Statement) -> list[Statement]:
    """Stores the value itself in place of everything that is made from it."""
    value = statement.value
    _drop(kernel, lambda s: s is not statement and value.text in NAME.findall(s.text))
    return [statement, Statement(f"ct::store({_plain_access(kernel, value, True)}, {value});")]


def _unwrap(kernel: Kernel, statement: Statement) -> list[Statement]:
    if not statement.once and not statement.is_fixed:
        return statement.body or statement.orelse
    inner = replace(kernel, body=statement.body)
    _drop(inner, lambda s: bool(JUMP.search(s.text)))
    counter = Statement(statement.once, statement.defines, has_effect=False)
    return [counter] * bool(statement.once) + inner.body


def _without_hint(kernel: Kernel, statement: Statement) -> list[Statement]:
    return [replace(statement, hint="")]


def _at(text: str, rewrite: Callable[[Kernel, Statement], list[Statement]]) -> Edit:
    def edit(kernel: Kernel) -> None:
        for statements in _lists(kernel.body):
            for statement in statements:
                if statement.text == text:
                    new = rewrite(kernel, statement)
                    position = next(i for i, s in enumerate(statements) if s is statement)
                    statements[position : position + 1] = new
                    return

    return edit


def _edits(kernel: Kernel) -> Iterator[Edit]:
    for statement in walk(kernel.body):
        if statement.is_fixed and statement.body is None:
            continue
        rewrites = [_delete] * (statement.has_effect or statement.value is not None)
        rewrites += [_load_instead, _store_only] * (statement.value is not None)
        rewrites += [_unwrap] * (statement.body is not None) + [_without_hint] * bool(
            statement.hint
        )
        yield from (_at(statement.text, rewrite) for rewrite in rewrites)
    for hint in kernel.hints:
        yield lambda k, hint=hint: setattr(k, "hints", [h for h in k.hints if h != hint])
    yield lambda k: setattr(k, "grid", (1, 1, 1))


def _edited(kernel: Kernel, edit: Edit) -> Kernel:
    result = copy.deepcopy(kernel)
    edit(result)
    _tidy(result)
    return result


def _size(kernel: Kernel) -> int:
    return len(kernel.code()) + len("".join(kernel.hints)) + kernel.blocks


def shrink(tools: Tools, folder: Path, fault: Fault) -> Fault:
    stages = STAGES[: STAGES.index(fault.stage) + 1]
    architectures = [fault.arch] if fault.arch else tools.architectures
    name = fault.kernel.name

    def failing(kernels: list[Kernel]) -> Iterator[Fault]:
        for number, kernel in enumerate(kernels):
            kernel.name = f"{name}_{number}"
        batch = Batch(tools, folder, kernels, architectures)
        return (found for found in batch.faults(stages) if found.kind == fault.kind)

    while True:
        smaller = (_edited(fault.kernel, edit) for edit in _edits(fault.kernel))
        unique = {k.text(): k for k in smaller if k.body and _size(k) < _size(fault.kernel)}
        candidates = sorted(unique.values(), key=_size)
        for first in range(0, len(candidates), CANDIDATES_A_BATCH):
            if found := next(failing(candidates[first : first + CANDIDATES_A_BATCH]), None):
                fault = found
                fault.kernel.name = name
                break
        else:
            return fault

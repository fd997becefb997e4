"""A generated kernel, and the text of a program that runs many."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import prod

from tests.random.values import Element, Range, Value, commas

# Every generated name is a letter and a number, so the text tells what depends on what.
NAME = re.compile(r"\b[a-hj-t]\d+\b|\b[vwx]\d+\b")
BLOCK = "int(ct::bid().x + ct::num_blocks().x * (ct::bid().y + ct::num_blocks().y * ct::bid().z))"


@dataclass
class Statement:
    """A line, or the head of a loop or branch. Deleting one must leave the program legal."""

    text: str
    defines: str = ""
    # The value that it declares, if any other in the same range can stand in for it.
    value: Value | None = None
    has_effect: bool = True
    hint: str = ""
    body: "list[Statement] | None" = None
    orelse: "list[Statement]" = field(default_factory=list)
    # Follows the closing brace.
    tail: str = ""
    # What takes the place of a loop's head when its body is to run just once.
    once: str = ""
    # The exception: it makes a loop end, and goes only with the whole loop.
    is_fixed: bool = False

    def lines(self, indent: str) -> Iterator[str]:
        if self.hint:
            yield indent + self.hint
        if self.body is None:
            yield indent + self.text
            return
        yield f"{indent}{self.text} {{"
        for statement in self.body:
            yield from statement.lines(indent + "  ")
        if self.orelse:
            yield indent + "} else {"
            for statement in self.orelse:
                yield from statement.lines(indent + "  ")
        yield indent + "}" + self.tail


def walk(statements: Sequence[Statement]) -> Iterator[Statement]:
    for statement in statements:
        yield statement
        yield from walk(statement.body or ())
        yield from walk(statement.orelse)


@dataclass
class Array:
    """A pointer parameter. Its elements start as random numbers from `range`, and stay in it."""

    name: str
    element: Element
    count: int
    range: Range
    is_written: bool = False
    is_restrict: bool = False
    # By how many elements the second run moves it off its alignment.
    shift: int = 0
    # Another array and an offset, if this is a second pointer into it.
    alias: tuple[str, int] | None = None
    # The arguments of Run::hold_against, if it has results that are not exact.
    model: str = ""

    @property
    def type(self) -> str:
        return f"{'' if self.is_written else 'const '}{self.element.name}*"

    def setup(self) -> str:
        if self.alias:
            return f"auto* {self.name} = {self.alias[0]} + {self.alias[1]};"
        low, high = self.range
        numbers = commas([self.count, f"{low}LL", f"{high - low}ULL", self.shift])
        call = f'run.{"output" if self.is_written else "input"}("{self.name}", '
        made = f"auto* {self.name} = ({self.type}){call}kinds::{self.element.name}_, {numbers});"
        return f"{made} run.hold_against({self.model});" if self.model else made


@dataclass
class Kernel:
    name: str
    grid: tuple[int, int, int]
    body: list[Statement] = field(default_factory=list)
    arrays: list[Array] = field(default_factory=list)
    # The scalar parameters; the range of each is the one number that is passed.
    numbers: list[Value] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)

    @property
    def blocks(self) -> int:
        return prod(self.grid)

    def code(self) -> str:
        return "\n".join(line for statement in self.body for line in statement.lines("  "))

    def text(self, for_reference: bool = False) -> str:
        """The kernel, and the host function that makes its arrays and launches it."""
        code = self.code()
        used = set(NAME.findall(code))
        arrays = [array for array in self.arrays if array.name in used]
        numbers = [number for number in self.numbers if number.text in used]
        used |= {array.alias[0] for array in arrays if array.alias}
        parameters = [f"{a.type}{' __restrict__' * a.is_restrict} {a.name}" for a in arrays]
        parameters += [f"{number.element.name} {number}" for number in numbers]
        arguments = [a.name for a in arrays] + [n.element.literal(n.range.low) for n in numbers]
        grid = f"dim3({commas(self.grid)})"
        launch = f"{self.name}<<<{grid}, 1>>>({commas(arguments)});"
        if for_reference:
            launch = f"launch_source({grid}, [&] {{ {self.name}({commas(arguments)}); }});"
        lines = [f"[[cutile::hint(0, {commas(self.hints)})]]"] if self.hints else []
        lines += [f"__tile_global__ void {self.name}({commas(parameters)}) {{", code, "}", ""]
        lines += [f"void run_{self.name}(Run& run) {{"]
        lines += [f"  {array.setup()}" for array in self.arrays if array.name in used]
        return "\n".join([*lines, f"  {launch}", "}", "", ""])


def program(
    kernels: Sequence[Kernel], expected: dict[str, str] | None = None, for_reference: bool = False
) -> str:
    """With the `expected` checksums the program checks itself; without, it prints its own."""
    cases = [f'{{"{k.name}", run_{k.name}, 0x{(expected or {}).get(k.name, 0)}}}' for k in kernels]
    text = "".join(kernel.text(for_reference) for kernel in kernels)
    return (
        "#include <tile2cu/complex.h>\n" * ("complex" in text)
        + '#include "harness.h"\n\n'
        + text
        + "int main(int count, char** words) {\n  return run_cases(count, words, {\n"
        + "".join(f"      {case},\n" for case in cases)
        + "  });\n}\n"
    )

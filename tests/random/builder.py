"""The state of a kernel while it is generated, and the registers of the features."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import prod

from tests.random.program import BLOCK, NAME, Array, Kernel, Statement
from tests.random.values import (
    BOOL,
    F32,
    I32,
    I64,
    U32,
    U64,
    Element,
    Range,
    Shape,
    Value,
    around_zero,
    broadcasts_to,
    constant,
    fitted,
)

# A step adds statements. A source makes a tile of a given element, shape and range, or declines.
Step = Callable[["Builder"], object]
Source = Callable[["Builder", Element, Shape, Range], Value | None]
STEPS: dict[Step, float] = {}
SOURCES: dict[Source, float] = {}
MAX_SOURCE_DEPTH = 2


def step(weight: float):
    return lambda function: STEPS.setdefault(function, weight) and function


def source(weight: float):
    return lambda function: SOURCES.setdefault(function, weight) and function


@dataclass
class Scope:
    statements: list[Statement]
    # The most times that it runs for each time that the enclosing scope does.
    trips: int = 1
    counter: Value | None = None
    values: list[Value] = field(default_factory=list)
    # Whatever else a feature wants to find again, by its type.
    things: list[object] = field(default_factory=list)


@dataclass
class Style:
    """What one kernel draws from. Few choices a kernel make its values fit together."""

    elements: Sequence[Element]
    lengths: Sequence[int]
    ranks: Sequence[int]
    max_size: int
    is_extended: bool
    has_fp8: bool
    # The chance that an array's rows are a multiple of 16 bytes, as the fast variants need.
    tidiness: float
    steps: dict[Step, float]
    sources: dict[Source, float]


class Builder:
    def __init__(self, kernel: Kernel, style: Style, generator: random.Random):
        self.kernel, self.style, self.random = kernel, style, generator
        self.scopes = [Scope(kernel.body)]
        self._names = 0
        self._source_depth = 0
        self.block_ids = [
            self._preamble(f"ct::bid().{axis}", length)
            for axis, length in zip("xyz", kernel.grid, strict=True)
        ]
        self.block = self._preamble(BLOCK, kernel.blocks)

    def _preamble(self, text: str, count: int) -> Value:
        name = self.name("b")
        self.emit(f"int {name} = {text};", defines=name, has_effect=False)
        return Value(name, I32, None, Range(0, count - 1))

    # Choices

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, choices: Sequence):
        return self.random.choice(choices)

    def between(self, low: int, high: int) -> int:
        return self.random.randint(low, high)

    def weighted(self, weights: dict):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def element(self, accepts: Callable[[Element], bool] = lambda _: True) -> Element:
        choices = [element for element in self.style.elements if accepts(element)]
        return self.pick(choices or [element for element in (F32, I32, U32) if accepts(element)])

    def shape(self, rank: int | None = None) -> Shape:
        rank = self.pick(self.style.ranks) if rank is None else rank
        lengths = [self.pick(self.style.lengths) for _ in range(rank)]
        while prod(lengths) > self.style.max_size:
            axis = self.random.randrange(rank)
            lengths[axis] = (lengths[axis] + 1) // 2
        return tuple(lengths)

    # Statements

    def name(self, letter: str) -> str:
        self._names += 1
        return f"{letter}{self._names}"

    def emit(self, text: str, **fields) -> Statement:
        statement = Statement(text, **fields)
        self.scopes[-1].statements.append(statement)
        return statement

    def let(self, value: Value, has_effect: bool = False, hint: str = "") -> Value:
        """Gives the value a name, by which later steps can use it."""
        if NAME.fullmatch(value.text) and value in self.values():
            return value
        named = value.written(self.name("v"))
        text = f"{'auto' if value.shape is not None else value.element.name} {named} = {value};"
        self.emit(text, defines=named.text, value=named, has_effect=has_effect, hint=hint)
        self.scopes[-1].values.append(named)
        return named

    def add_steps(self, count: int) -> None:
        for _ in range(count):
            self.weighted(self.style.steps)(self)

    @contextmanager
    def inside(self, scope: Scope) -> Iterator[None]:
        self.scopes.append(scope)
        yield
        self.scopes.pop()

    @contextmanager
    def before(self, depth: int) -> Iterator[None]:
        """Writes just before the loop or branch whose body is the scope `depth`."""
        inner, self.scopes = self.scopes[depth:], self.scopes[:depth]
        head = self.scopes[-1].statements.pop()
        yield
        self.scopes[-1].statements.append(head)
        self.scopes += inner

    def trips(self, depth: int = 0) -> int:
        return prod(scope.trips for scope in self.scopes[depth:])

    def remember(self, thing: object) -> None:
        self.scopes[-1].things.append(thing)

    def recall(self, kind: type) -> list:
        return [thing for scope in self.scopes for thing in scope.things if isinstance(thing, kind)]

    # Parameters

    def array(self, element: Element, count: int, values: Range, is_written: bool) -> Array:
        array = Array(self.name("p"), element, max(count, 1), values, is_written)
        array.is_restrict = self.chance(0.7)
        array.shift = self.pick([0, 0, 1, 1, 2, 3, 4, 8])
        self.kernel.arrays.append(array)
        return array

    def parameter(self, number: int, element: Element = I32) -> Value:
        value = Value(self.name("n"), element, None, Range(number, number))
        self.kernel.numbers.append(value)
        return value

    def length(self, number: int) -> Value:
        """An extent or a stride, which the compiler seldom knows."""
        if self.chance(0.25):
            return constant(number)
        if self.chance(0.05):
            promise = self.pick(
                [f"divisible<{number & -number or 16}>", f"bounded<{number // 2}, {number}>"]
            )
            value = self.parameter(number)
            return value.written(f"ct::assume_{promise}({value})")
        return self.parameter(number, self.weighted({I32: 12, I64: 1, U32: 1, U64: 1}))

    # Values

    def values(self) -> list[Value]:
        return [value for scope in self.scopes for value in scope.values]

    def recent(self, choices: Sequence[Value]) -> Value:
        return choices[-1 - min(int(self.random.expovariate(0.6)), len(choices) - 1)]

    def data_range(self, element: Element, allowed: Range | None = None) -> Range:
        wanted = around_zero(self.pick([3, 7, 7, 15, 100]))
        if element.is_integer and self.chance(0.15):
            wanted = element.exact
        allowed = (allowed or element.exact).clipped(element.exact)
        found = wanted.clipped(allowed)
        return found if found.low < found.high else allowed

    def tile(self, element: Element, shape: Shape, allowed: Range | None = None) -> Value:
        """A tile of just this type: an earlier one, or one from a source."""
        allowed = (allowed or element.exact).clipped(element.exact)
        earlier = [value for value in self.values() if value.shape == shape]
        if earlier and self.chance(0.6):
            return self.let(fitted(self.recent(earlier), element, allowed))
        return self.new_tile(element, shape, allowed)

    def new_tile(self, element: Element, shape: Shape, allowed: Range | None = None) -> Value:
        allowed = (allowed or element.exact).clipped(element.exact)
        self._source_depth += 1
        found = None
        while found is None:
            found = self.weighted(self.style.sources)(self, element, shape, allowed)
        self._source_depth -= 1
        assert found.shape == shape, (found, shape)
        return self.let(fitted(found, element, allowed))

    @property
    def may_nest(self) -> bool:
        """Whether a source may ask for another tile."""
        return self._source_depth <= MAX_SOURCE_DEPTH

    def any_tile(self, min_rank: int = 0, accepts: Callable[[Element], bool] = lambda _: True):
        earlier = [v for v in self.values() if v.shape is not None and len(v.shape) >= min_rank]
        if not earlier or self.chance(0.1):
            shape = self.shape(max(min_rank, self.pick(self.style.ranks)))
            return self.new_tile(self.element(accepts), shape)
        value = self.recent(earlier)
        if accepts(value.element):
            return value
        element = self.element(accepts)
        return self.let(fitted(value, element, element.exact))

    def operand(self, element: Element, shape: Shape, allowed: Range | None = None) -> Value:
        """A tile or a scalar that broadcasts to `shape`."""
        allowed = (allowed or element.exact).clipped(element.exact)
        if self.chance(0.2) and element != BOOL:
            return self.scalar(element, allowed)
        tiles = [v for v in self.values() if v.shape is not None and broadcasts_to(v.shape, shape)]
        if tiles and self.chance(0.55):
            return fitted(self.recent(tiles), element, allowed)
        if self.chance(0.4):
            shape = tuple(self.pick([1, length]) for length in shape)[self.pick([0, 0, 1]) :]
        return self.new_tile(element, shape, allowed)

    def scalar(self, element: Element, allowed: Range) -> Value:
        earlier = [value for value in self.values() if value.shape is None]
        if earlier and self.chance(0.4):
            return fitted(self.recent(earlier), element, allowed)
        small = allowed.clipped(around_zero(100))
        number = self.between(*(small if small.low <= small.high else allowed))
        return self.parameter(number, element) if self.chance(0.3) else constant(number, element)

    def index(self, count: int) -> Value:
        """An `int` from 0 to `count - 1`."""
        allowed = Range(0, count - 1)
        counters = [scope.counter for scope in self.scopes if scope.counter]
        varying = [v for v in self.block_ids if v.range.high] + counters * 3
        varying += [value for value in self.values() if value.shape is None][-2:]
        fitting = [value for value in varying if allowed.covers(value.range)]
        if count > 1 and varying and self.chance(0.7):
            chosen = self.pick(fitting if fitting and self.chance(0.8) else varying)
            found = fitted(chosen, I32, allowed)
            if self.chance(0.1):
                high = found.range.high
                return found.written(f"({high} - {found})", range=Range(0, high - found.range.low))
            return found
        number = self.pick([0, self.between(*allowed)])
        return self.parameter(number) if self.chance(0.25) else constant(number)

    def condition(self) -> str:
        left = self.index(4)
        if left.text.isdigit():
            left = self.parameter(left.range.low)
        return (
            f"{left} {self.pick(['==', '!=', '!=', '<', '>=', '<='])} {self.between(*left.range)}"
        )

"""Loops, branches, jumps, and the variables that they carry."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tests.random.builder import Builder, Scope, step
from tests.random.features.elementwise import computes
from tests.random.features.hints import loop_hint
from tests.random.features.memory import store_to_new_array, store_unused
from tests.random.features.reductions import sum_range, summable
from tests.random.tensors import coordinates
from tests.random.values import BIT, I32, ZERO, Range, Value, constant, fitted, tile_type

MAX_DEPTH = 3
MAX_TRIPS = 16


@dataclass
class Variable:
    """Anything in its range may be assigned to it."""

    value: Value


def declare(b: Builder, first: Value, reach: Range) -> Value:
    """A variable that is not among the values yet, and so is not read before its time."""
    variable = first.written(b.name("w"), range=reach)
    kind = first.element.name if first.shape is None else "auto"
    b.emit(f"{kind} {variable} = {first};", defines=variable.text, has_effect=False)
    return variable


def loop_depths(b: Builder) -> list[int]:
    return [depth for depth, scope in enumerate(b.scopes) if scope.counter]


@dataclass
class Pending:
    """A variable to be read once the loop or branch that assigns it has ended."""

    value: Value


def read_pending(b: Builder) -> None:
    scope = b.scopes[-1]
    for pending in [thing for thing in scope.things if isinstance(thing, Pending)]:
        scope.things.remove(pending)
        b.let(pending.value)


def _unusual_head(b: Builder, name: str, first: Value, end: str, stride: int) -> tuple[str, str]:
    """A loop with an unsigned, narrow or wrapping counter, and its `int` from `first` to `end`."""
    kind = b.pick(["u32", "u32", "u64", "u8", "u16"])
    low, high, counter = f"{kind}({first})", f"{kind}({end})", f"int({name})"
    top = f"{kind}({kind}(-1) - {high})"
    heads = [
        (f"{name} = {low}; {name} < {high}; {name} += {stride}", counter),
        # Below zero it wraps, which ends the loop.
        (f"{name} = {high} - 1; {name} < {high} && {name} >= {low}; {name} -= {stride}", counter),
        (f"{name} = {high} - 1; {name} < {high}; {name} += {kind}(-{stride})", counter),
    ]
    if stride == 1:
        heads += [
            (f"{name} = {high}; {name}-- > {low};", counter),
            (f"{name} = {high}; {name} > {low}; --{name}", f"{counter} - 1"),
            (f"{name} = {top}; {name} < {kind}(-1); ++{name}", f"int({name} - {top})"),
        ]
    parts, turn = b.pick(heads)
    return f"for ({kind} {parts})", turn


@contextmanager
def loop(b: Builder, most: int) -> Iterator[Value]:
    """Yields the counter, which starts at 0 or above and takes at most `most` values."""
    first = constant(0) if b.chance(0.75) else b.index(2)
    stride = b.weighted({1: 8, 2: 1, 3: 0.5})
    trips = b.pick([b.between(min(2, most), most)] * 6 + [0, 1])
    end = b.pick([constant, b.parameter, b.parameter])(trips * stride)
    if b.chance(0.25):
        less = b.index(3)
        end = Value(f"{end} - {less}", I32, None, end.range.plus(less.range.negated()))
    elif b.chance(0.1):
        end = Value(f"ct::min({b.pick(b.block_ids)} + 1, {end})", I32, None, end.range.joined(ZERO))
    name = b.name("j")
    counter = Value(name, I32, None, Range(0, max(end.range.high - 1, first.range.high)))
    steps = f", {b.pick([constant, b.parameter])(stride)}" if stride > 1 else ""
    heads = [f"for (int {name} : ct::irange({first}, {end}{steps}))"] * 4
    heads += [f"for (int {name} = {first}; {name} < {end}; {name} += {stride})"] * 2
    heads += [f"for (int {name} = {end} - 1; {name} >= {first}; {name} -= {stride})"]
    heads += [
        f"for (int {name} : ct::irange({wide}({first}), {wide}({end}){steps}))"
        for wide in ("i64", "i16")
    ]
    chosen, turn = b.pick(heads), ""
    if b.chance(0.25):
        chosen, turn = _unusual_head(b, b.name("j"), first, f"ct::max({end}, 0)", stride)
    head = b.emit(chosen, defines=name, body=[], hint=loop_hint(b))
    head.once = f"int {name} = {first};"
    if turn:
        head.text += f" if (int {name} = {turn}; true)"
    with b.inside(Scope(head.body, max(trips, 1), counter)):
        yield counter
        store_unused(b)
    read_pending(b)


def room_for_trips(b: Builder) -> int:
    return min(MAX_TRIPS // b.trips(), 6) if len(b.scopes) <= MAX_DEPTH else 0


def _variable(b: Builder) -> Value:
    if b.recall(Variable) and b.chance(0.6):
        return b.pick(b.recall(Variable)).value
    first = b.any_tile() if b.chance(0.8) else b.scalar(I32, Range(0, 9))
    reach = first.range.joined(b.data_range(first.element)).joined(BIT)
    variable = declare(b, first, reach)
    b.remember(Variable(variable))
    return variable


def _assign(b: Builder, variable: Value) -> None:
    element = variable.element
    if variable.shape is None:
        value = b.scalar(element, variable.range)
    else:
        value = b.tile(element, variable.shape, variable.range)
    b.emit(f"{variable} = {value};")


@step(4)
def repeat(b: Builder) -> None:
    if room_for_trips(b) < 2:
        return
    carried = list(dict.fromkeys(_variable(b) for _ in range(b.between(0, 2))))
    for variable in carried:
        b.remember(Pending(variable))
    with loop(b, room_for_trips(b)):
        before = [b.let(variable) for variable in carried]
        b.add_steps(b.between(1, 2))
        if len(carried) == 2 and carried[0].shape == carried[1].shape and b.chance(0.7):
            for variable, value in zip(carried, reversed(before), strict=True):
                b.emit(f"{variable} = {fitted(value, variable.element, variable.range)};")
        else:
            for variable in carried:
                _assign(b, variable)
        if not carried or b.chance(0.3):
            accumulate(b)


@step(1)
def repeat_until(b: Builder) -> None:
    """A loop without a counted form, whose end may depend on what it computes."""
    if room_for_trips(b) < 2:
        return
    most, variable = b.between(2, room_for_trips(b)), _variable(b)
    b.remember(Pending(variable))
    count = declare(b, constant(0), Range(0, most))
    name = b.name("j")
    head = b.emit(f"while ({count} < {b.parameter(most)})", body=[], is_fixed=True)
    with b.inside(Scope(head.body, most, Value(name, I32, None, Range(0, most - 1)))):
        b.emit(f"int {name} = {count}++;", defines=name, is_fixed=True)
        b.let(variable)
        b.add_steps(b.between(1, 2))
        _assign(b, variable)
        b.emit(f"{count} += {b.scalar(I32, BIT)};")
        store_unused(b)
    read_pending(b)


@step(2.5)
def branch(b: Builder) -> None:
    if len(b.scopes) > MAX_DEPTH:
        return
    variable = _variable(b) if b.chance(0.7) else None
    head = b.emit(f"if ({b.condition()})", body=[])
    for statements in (head.body, head.orelse)[: b.between(1, 2)]:
        with b.inside(Scope(statements)):
            b.add_steps(b.between(0 if variable else 1, 2))
            if variable and b.chance(0.9):
                _assign(b, variable)
            store_unused(b)
    if variable:
        b.let(variable)
    read_pending(b)


@step(1)
def jump(b: Builder) -> None:
    words = ["break", "continue"] * 3 if loop_depths(b) else []
    if b.style.is_extended or not words:
        words.append("return")
    if b.values() and b.chance(0.5):
        store_to_new_array(b, b.recent(b.values()))
    b.emit(f"if ({b.condition()}) {b.pick(words)};")


def carry(b: Builder, first: Value, reach: Range) -> Value:
    """Declares a variable for the loop that follows, after which it becomes a value."""
    variable = declare(b, first, reach)
    b.remember(Pending(variable))
    return variable


@step(2)
def accumulate(b: Builder) -> None:
    if not loop_depths(b):
        return
    depth, x = b.pick(loop_depths(b)), b.any_tile(accepts=computes)
    form = b.pick(["{0} = {0} + {1};", "{0} += {1};", "{0} = ct::max({0}, {1});"])
    count = b.trips(depth) + 1
    x = summable(x, count)
    with b.before(depth):
        zeros = x.written(f"ct::zeros<{tile_type(x.element, x.shape)}>()")
        first = zeros if b.chance(0.7) else b.tile(x.element, x.shape, x.range.joined(BIT))
        total = carry(b, first, sum_range(x.written("", range=x.range.joined(BIT)), count))
    b.emit(form.format(total, x))


@step(1.5)
def walk_pointers(b: Builder) -> None:
    """A pointer tile that moves on in each trip."""
    if not loop_depths(b):
        return
    depth, shape, element = loop_depths(b)[-1], b.shape(b.pick([1, 2])), b.element()
    moves = b.pick([shape[-1], shape[-1], 1, 16])
    pitch = shape[-1] + moves * b.scopes[depth].trips
    pitch += -pitch % 16 if b.chance(b.style.tidiness) else 0
    rows = shape[0] if len(shape) == 2 else 1
    array = b.array(element, rows * pitch, b.data_range(element), is_written=False)
    with b.before(depth):
        name, terms = b.name("q"), [array.name, coordinates(b, shape, len(shape) - 1).text]
        if len(shape) == 2:
            terms.append(f"{coordinates(b, shape, 0)} * {b.parameter(pitch)}")
        b.emit(f"auto {name} = {' + '.join(terms)};", defines=name, has_effect=False)
    b.let(Value(f"ct::load({name})", element, shape, array.range))
    b.emit(f"{name} = {name} + {b.pick([constant, b.parameter])(moves)};")

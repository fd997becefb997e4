"""The many ways to write a loop that walks along an axis, a tile at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tests.random.builder import Builder, Scope
from tests.random.features import control
from tests.random.features.hints import loop_hint
from tests.random.features.memory import store_unused
from tests.random.program import Statement
from tests.random.values import I32, ZERO, Range, Value, constant

# Short loops end in a pipeline's prologue, and long ones wrap around its stages.
TRIPS = (0, 1, 1, 2, 2, 3, 4, 5, 7)


@dataclass
class Walk:
    """A loop's head, and what its body starts and ends with."""

    head: Statement
    # The number of the tile, and of its first element if the loop counts those.
    tile: Value
    position: Value | None = None
    # It moves the loop on, so the body must not `continue`.
    last: str = ""


def _index(text: str, count: int, step: int = 1) -> Value:
    return Value(text, I32, None, Range(0, max(count - 1, 0) * step))


def _head(b: Builder, text: str, name: str = "") -> Statement:
    once = f"int {name} = 0;" if name else ""
    return b.emit(text, defines=name, body=[], once=once, is_fixed=not name)


def _fixed(text: str, defines: str = "") -> Statement:
    return Statement(text, defines=defines, is_fixed=True)


def _end(b: Builder, trips: int, step: int) -> Value:
    """A bound in elements, which need not be a whole number of steps."""
    return b.parameter(max(trips * step - b.pick([0, 0, b.between(0, step - 1)]), 0))


def _over_tiles(b: Builder, trips: int, step: int) -> Walk:
    name, end = b.name("j"), b.pick([constant, b.parameter, b.parameter, b.parameter])(trips)
    head = _head(b, f"for (int {name} : ct::irange(0, {end}))", name)
    head.hint = loop_hint(b)
    return Walk(head, _index(name, trips))


def _over_elements(b: Builder, trips: int, step: int) -> Walk:
    name, end, by = b.name("j"), _end(b, trips, step), b.pick([constant] * 3 + [b.parameter])(step)
    parts = [
        f"{name} : ct::irange(0, {end}, {by})",
        f"{name} = 0; {name} < {end}; {name} += {by}",
        f"{name} = {b.parameter((trips - 1) * step)}; {name} >= 0; {name} -= {by}",
    ]
    head = _head(b, f"for (int {b.pick(parts)})", name)
    return Walk(head, _index(f"({name} / {step})", trips), _index(name, trips, step))


def _until_break(b: Builder, trips: int, step: int) -> Walk:
    """The loop may be left at its top or at its bottom, on a number or on what it loads."""
    name, count = b.name("j"), trips + 1
    bound = b.pick(["", f"{name} < {b.parameter(count)}"])
    test = f"{name} >= {b.parameter(trips)}"
    if bound and b.chance(0.5):
        test = f"{b.array(I32, count, Range(0, 3), is_written=False).name}[{name}] == 0"
    head, leave = _head(b, f"for (int {name} = 0; {bound}; ++{name})", name), f"if ({test}) break;"
    if b.chance(0.5):
        return Walk(head, _index(name, count), last=leave)
    head.body.append(_fixed(leave))
    return Walk(head, _index(name, count))


def _while_below(b: Builder, trips: int, step: int) -> Walk:
    at, name = control.declare(b, constant(0), ZERO), b.name("j")
    test = f"while ({at} < {_end(b, trips, step)})"
    head = _head(b, b.pick([test, test, "do"]))
    head.tail = f" {test};" if head.text == "do" else ""
    head.body.append(_fixed(f"int {name} = {at};", name))
    tile, position = _index(f"({name} / {step})", trips), _index(name, trips, step)
    return Walk(head, tile, position, f"{at} += {step};")


def _carrying_position(b: Builder, trips: int, step: int) -> Walk:
    """The next tile is named by a list, is a loaded distance away, or is the next of a ring."""
    at, count = control.declare(b, constant(0), ZERO), max(trips, 2)
    turn, name = _over_tiles(b, trips, step), b.name("j")
    numbers = b.array(I32, count, Range(0, count - 1), is_written=False).name
    moves = [f"{numbers}[{at}]", f"({at} + {numbers}[{turn.tile}]) % {count}"]
    moves.append(f"{at} + 1 == {b.parameter(b.between(1, count))} ? 0 : {at} + 1")
    turn.head.body.append(_fixed(f"int {name} = {at};", name))
    return Walk(turn.head, _index(name, count), last=f"{at} = {b.pick(moves)};")


def _taking_tickets(b: Builder, counter: str, count: int) -> Walk:
    name, take = b.name("j"), f"int(ct::atomic_add<ct::memory_order::relaxed>({counter}, 1))"
    end = b.parameter(count)
    if b.chance(0.5):
        head = _head(b, f"for (int {name} = {take}; {name} < {end}; {name} = {take})", name)
    else:
        head = _head(b, "while (true)")
        head.body += [_fixed(f"int {name} = {take};", name), _fixed(f"if ({name} >= {end}) break;")]
    return Walk(head, _index(name, count))


def _through_own_queue(b: Builder, trips: int, step: int) -> Walk:
    counters = b.array(I32, b.kernel.blocks, ZERO, is_written=True)
    return _taking_tickets(b, f"{counters.name} + {b.block}", trips)


FORMS = {
    _over_tiles: 2,
    _over_elements: 3,
    _until_break: 2,
    _while_below: 2,
    _carrying_position: 2,
    _through_own_queue: 1,
}


@contextmanager
def walk(b: Builder, step: int) -> Iterator[Walk]:
    """A loop over tiles of `step` elements, with at most one trip more than the most of TRIPS."""
    trips = b.pick([count for count in TRIPS if count <= max(control.MAX_TRIPS // b.trips(), 1)])
    chosen = b.weighted(FORMS)(b, trips, step)
    with b.inside(Scope(chosen.head.body, trips + 1, chosen.tile)):
        yield chosen
        store_unused(b)
        if chosen.last:
            b.emit(chosen.last, is_fixed=True)
    control.read_pending(b)


@contextmanager
def work_queue(b: Builder) -> Iterator[None]:
    """Blocks take items from one counter, in any order.

    So the body sees no earlier value, and its item stands in for the block.
    """
    items = b.between(1, 4)
    queue = _taking_tickets(b, b.array(I32, 1, ZERO, is_written=True).name, items)
    outside = b.scopes, b.block_ids, b.block, b.kernel.grid
    b.scopes, b.block, b.kernel.grid = [Scope(queue.head.body)], queue.tile, (items, 1, 1)
    b.block_ids = [queue.tile, constant(0), constant(0)]
    yield
    store_unused(b)
    b.scopes, b.block_ids, b.block, b.kernel.grid = outside

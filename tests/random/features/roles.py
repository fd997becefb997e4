"""A role that pushes tiles and one or two that pop them, each with steps of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod

from tests.random.builder import Builder, Scope, step
from tests.random.features import control
from tests.random.features.memory import Input, OwnSite, store_unused
from tests.random.features.shared import SharedArray, small_shape
from tests.random.values import I32, Range, Value, commas, constant, tile_type

# Beside a channel all buffers must fit in shared memory.
MAX_SIZE, MAX_SUMS = 4096, 128 * 128


@dataclass
class Role:
    warps: int


@contextmanager
def _role(b: Builder, roles: list[str], owns_memory: bool) -> Iterator[None]:
    """It reads the values around it. Only one role may go on with what the block has written."""
    role, name = Role(b.pick([1, 1, 2, 3, 4, 4, 8])), b.name("r")
    head = b.emit(f"auto {name} = [&]", defines=name, body=[], tail=";", is_fixed=True)
    roles.append(f"tx::role<{role.warps}>({name})")
    kinds = (Input, SharedArray, OwnSite) if owns_memory else (Input,)
    things = [role, *(thing for kind in kinds for thing in b.recall(kind))]
    outside = Scope(b.scopes[-1].statements, b.trips(), None, b.values(), things)
    scopes, steps = b.scopes, b.style.steps
    b.scopes = [outside, Scope(head.body)]
    # A jump would skip a push or a pop.
    b.style.steps = {
        s: weight for s, weight in steps.items() if s not in (control.jump, specialize)
    }
    yield
    store_unused(b)
    b.scopes, b.style.steps = scopes, steps


@contextmanager
def _each_item(b: Builder, count: Value) -> Iterator[None]:
    name, trips = b.name("j"), max(count.range.high, 1)
    head = b.emit(f"for (int {name} : ct::irange(0, {count}))", defines=name, body=[])
    head.once = f"int {name} = 0;"
    with b.inside(Scope(head.body, trips, Value(name, I32, None, Range(0, trips - 1)))):
        yield
        store_unused(b)
    control.read_pending(b)


def _channel(b: Builder, readers: int) -> Value:
    """Its name, with the type and range of its items."""
    element = b.element()
    shape = small_shape(b, element) if b.chance(0.85) else None
    channel = Value(b.name("c"), element, shape, b.data_range(element))
    item = element.name if shape is None else tile_type(element, shape)
    text = f"tx::channel<{item}, {b.pick([1, 2, 2, 3, 4])}, {readers}> {channel};"
    b.emit(text, defines=channel.text, has_effect=False)
    return channel


def _push(b: Builder, channel: Value) -> None:
    if channel.shape is None:
        item = b.scalar(channel.element, channel.range)
    else:
        item = b.tile(channel.element, channel.shape, channel.range)
    b.emit(f"{channel}.push({item});")


@step(2)
def specialize(b: Builder) -> None:
    if not b.style.is_extended or b.style.max_size > MAX_SIZE:
        return
    if control.room_for_trips(b) < 2 or "tx::channel" in b.kernel.code():
        return
    if any(prod(value.shape or ()) > MAX_SUMS for value in b.values()):
        return
    readers, roles = b.pick([1, 1, 2]), []
    channels = [_channel(b, readers) for _ in range(b.between(1, 2))]
    count = b.pick([constant, b.parameter])(b.between(0, control.room_for_trips(b)))
    owner = b.between(0, readers)
    with _role(b, roles, owner == 0), _each_item(b, count):
        b.add_steps(b.pick([0, 0, 1]))
        for channel in channels:
            _push(b, channel)
    for reader in range(1, readers + 1):
        with _role(b, roles, owner == reader):
            with _each_item(b, count):
                for channel in channels:
                    b.let(channel.written(f"{channel}.pop()"), has_effect=True)
                b.add_steps(b.between(0, 2))
                if b.chance(0.5):
                    control.accumulate(b)
            b.add_steps(b.between(0, 1))
    b.random.shuffle(roles)
    b.emit(f"tx::specialize({commas(roles)});")

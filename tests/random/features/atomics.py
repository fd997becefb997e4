"""Atomics whose outcome does not depend on their order."""

from math import prod

from tests.random import tensors
from tests.random.builder import Builder, step
from tests.random.features.memory import load
from tests.random.values import (
    BOOL,
    F16,
    F32,
    F64,
    I32,
    I64,
    U32,
    U64,
    Element,
    Range,
    Shape,
    Value,
    around_zero,
    commas,
)

WORDS = (I32, I32, U32, I64, U64)
FIRST = Range(0, 9)
COMMUTING = ["add", "add", "add", "sub", "max", "min", "and", "or", "xor"]
ORDERS = ("relaxed",) * 4 + ("acquire", "release", "acq_rel")


def _modes(b: Builder, orders=ORDERS) -> str:
    scope = b.pick(["", ", ct::thread_scope::device", ", ct::thread_scope::system"])
    return f"<ct::memory_order::{b.pick(orders)}{scope}>"


def _update(b: Builder, shape: Shape, repeats: int, kinds: list[str]) -> tuple[str, Value, Range]:
    """An operation that commutes with itself, its operand, and the range of what it leaves."""
    kind = b.pick(kinds)
    element: Element = b.pick(WORDS)
    if kind in ("add", "sub"):
        floats = [e for e in (F16, F32, F32, F64) if e.exact.high > 2 * repeats + FIRST.high]
        element = b.pick([element, *floats])
        bound = min((element.exact.high - FIRST.high) // repeats, 10**6)
        value = b.tile(element, shape, around_zero(bound))
        reach = around_zero(FIRST.high + value.range.magnitude * repeats)
        return kind, value, element.exact if element.wraps else reach
    if kind in ("max", "min") and b.style.is_extended and b.chance(0.5):
        element = b.pick([F16, F32, F32, F64])
    value = b.tile(element, shape, around_zero(2**20 - 1).clipped(element.exact))
    return kind, value, around_zero(2**20).clipped(element.exact)


@step(1.5)
def update_shared_tile(b: Builder) -> None:
    shape = b.any_tile().shape
    # Strided tiles overlap, but each call reaches an element once.
    kind, value, _ = _update(b, shape, b.kernel.blocks * b.trips(), COMMUTING)
    site = tensors.new_site(b, value.element, shape, FIRST, "shared")
    view = tensors.view(b, site)
    if kind == "add" and shape and b.style.is_extended and b.chance(0.5):
        b.emit(f"tx::atomic_add_at({site.tensor.span}, {value}, {commas(site.origins)});")
    elif view and b.chance(0.6):
        member = f"atomic_{kind}{'_masked' * site.needs_mask}{_modes(b)}"
        b.emit(f"{view[0]}.{member}({commas([value, *view[1]])});")
    else:
        pointers, mask = tensors.pointers(b, site)
        mask = tensors.with_random_mask(b, mask, shape)
        arguments = commas(filter(None, [pointers, value, mask]))
        b.emit(f"ct::atomic_{kind}{'_masked' * bool(mask)}{_modes(b)}({arguments});")


@step(1)
def histogram(b: Builder) -> None:
    shape, bins = b.any_tile().shape, b.pick([1, 7, 64])
    kind, value, _ = _update(b, shape, b.kernel.blocks * b.trips() * prod(shape), COMMUTING)
    array = b.array(value.element, bins, FIRST, is_written=True)
    arguments = [f"{array.name} + {b.tile(I32, shape, Range(0, bins - 1))}", value]
    if b.chance(0.4):
        arguments.append(b.operand(BOOL, shape))
    b.emit(f"ct::atomic_{kind}{'_masked' * (len(arguments) > 2)}{_modes(b)}({commas(arguments)});")


@step(0.7)
def count_blocks(b: Builder) -> None:
    """A scalar atomic takes effect once for each block."""
    array, value = b.array(I32, 3, FIRST, is_written=True), b.scalar(I32, Range(1, 50))
    b.emit(f"ct::atomic_add{_modes(b)}({array.name} + {b.index(3)}, {value});")


@step(1.5)
def use_previous_values(b: Builder) -> None:
    """Nothing else updates these elements, so what an atomic returns is certain."""
    shape = b.any_tile().shape
    kinds = [*COMMUTING, "xchg", "compare_exchange", "load", "store"]
    kind, value, reach = _update(b, shape, b.trips(), kinds)
    site = tensors.new_site(b, value.element, shape, FIRST, "owned")
    site.tensor.range = reach
    operands, orders = [value], ORDERS
    if kind == "compare_exchange":
        operands.insert(0, b.operand(value.element, shape, FIRST))
    elif kind in ("load", "store"):
        operands = [value] * (kind == "store")
        orders = ("relaxed", "release" if operands else "acquire")
    if b.chance(0.3):
        load(b, site, may_stray=False)
    pointers, mask = tensors.pointers(b, site)
    arguments = commas(filter(None, [pointers, *operands, mask]))
    call = f"ct::atomic_{kind}{'_masked' * bool(mask)}{_modes(b, orders)}({arguments})"
    if kind == "store":
        b.emit(f"{call};")
    else:
        b.let(Value(call, value.element, shape, reach), has_effect=True)
    if b.chance(0.5):
        load(b, site, may_stray=False)

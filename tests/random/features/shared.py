"""Shared arrays, written and read in overlapping ways, so that each barrier matters."""

from dataclasses import dataclass
from math import prod

from tests.random.builder import Builder, step
from tests.random.values import (
    BOOL,
    F32,
    I32,
    I64,
    U32,
    Element,
    Range,
    Shape,
    Value,
    around_zero,
    shape_type,
    tile_type,
)

# Several arrays must fit beside the buffers of the schedule.
MAX_BYTES = 8192
MAX_ARRAYS = 4


@dataclass
class SharedArray:
    """Anything in its range may be stored to it."""

    name: str
    element: Element
    shape: Shape
    range: Range

    def load(self) -> Value:
        return Value(f"{self.name}.load()", self.element, self.shape, self.range)


def small_shape(b: Builder, element: Element) -> Shape:
    shape = b.any_tile(min_rank=1).shape
    return shape if prod(shape) * element.size <= MAX_BYTES else (b.pick([5, 32, 100, 256]),)


def declare(b: Builder, first: Value, shape: Shape, reach: Range) -> SharedArray:
    """One statement, so that an array is never left without its first values."""
    array = SharedArray(b.name("h"), first.element, shape, reach)
    kind = f"tx::shared<{first.element.name}, {shape_type(shape)}>"
    b.emit(f"{kind} {array.name}; {array.name}.store({first});", defines=array.name)
    return array


def has_room(b: Builder) -> bool:
    return b.style.is_extended and b.kernel.code().count("tx::shared<") < MAX_ARRAYS


def some_array(b: Builder) -> SharedArray | None:
    if b.recall(SharedArray) and (b.chance(0.8) or not has_room(b)):
        return b.pick(b.recall(SharedArray))
    if not has_room(b):
        return None
    element = b.element()
    shape, reach = small_shape(b, element), b.data_range(element)
    array = declare(b, b.operand(element, shape, reach), shape, reach)
    b.remember(array)
    return array


def permuted(b: Builder, array: SharedArray) -> str:
    """Pointers to all elements, each once."""
    size, positions = prod(array.shape), f"ct::iota<{tile_type(I32, array.shape)}>()"
    forms = [positions, f"({size - 1} - {positions})", f"({positions} + {b.index(size)}) % {size}"]
    if len(array.shape) == 2:
        flipped = f"ct::iota<{tile_type(I32, array.shape[::-1])}>()"
        forms.append(f"ct::transpose({flipped})")
    return f"{array.name}.data() + {b.pick(forms)}"


def write(b: Builder, array: SharedArray) -> None:
    kind = b.weighted({"whole": 2, "permuted": 2, "masked": 2, "scalar": 1})
    if kind == "scalar":
        value = b.scalar(array.element, array.range)
        b.emit(f"{array.name}.data()[{b.index(prod(array.shape))}] = {value};")
        return
    value = b.operand(array.element, array.shape, array.range)
    if kind == "whole":
        b.emit(f"{array.name}.store({value});")
    elif kind == "permuted":
        b.emit(f"ct::store({permuted(b, array)}, {value});")
    else:
        b.emit(f"ct::store_masked({permuted(b, array)}, {value}, {b.operand(BOOL, array.shape)});")


def read(b: Builder, array: SharedArray) -> None:
    whole, size = array.load(), prod(array.shape)
    kind = b.weighted({"whole": 2, "permuted": 2, "gathered": 2, "shifted": 2, "scalar": 1})
    if kind == "permuted":
        whole = whole.written(f"ct::load({permuted(b, array)})")
    elif kind == "gathered":
        positions = b.tile(I32, b.any_tile().shape, Range(0, size - 1))
        whole = whole.written(f"ct::load({array.name}.data() + {positions})", shape=positions.shape)
    elif kind == "shifted":
        span = f"ct::tensor_span{{{array.name}.data(), {shape_type(array.shape)}{{}}}}"
        offsets = ", ".join(f"{b.index(3)} - 1" for _ in array.shape)
        border = b.pick(["clamp", "wrap", "mirror"])
        call = f"tx::load_at<{shape_type(array.shape)}, tx::border::{border}>"
        whole = whole.written(f"{call}({span}, {offsets})")
    elif kind == "scalar":
        whole = whole.written(f"{array.name}.data()[{b.index(size)}]", shape=None)
    b.let(whole)


@step(2.5)
def use_shared_array(b: Builder) -> None:
    array = some_array(b)
    if not array:
        return
    for _ in range(b.between(0, 3)):
        b.pick([read, write, write])(b, array)
    read(b, array)


@step(1)
def count_in_shared_array(b: Builder) -> None:
    if not has_room(b):
        return
    element, shape, bins = (
        b.pick([I32, I32, U32, I64, F32]),
        b.any_tile().shape,
        b.pick([1, 7, 64, 300]),
    )
    kind = b.pick(["add", "add", "sub"] + ["max", "min", "or", "xor"] * element.is_integer)
    value = b.operand(element, shape, Range(0, 15))
    reach = around_zero(16 * (prod(shape) + 1))
    array = declare(
        b, b.scalar(element, Range(0, 9)), (bins,), element.exact if element.wraps else reach
    )
    arguments = f"{array.name}.data() + {b.tile(I32, shape, Range(0, bins - 1))}, {value}"
    if b.chance(0.4):
        kind, arguments = f"{kind}_masked", f"{arguments}, {b.operand(BOOL, shape)}"
    b.emit(f"ct::atomic_{kind}<ct::memory_order::relaxed>({arguments});")
    read(b, array)

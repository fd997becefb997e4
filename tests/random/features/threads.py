"""Ordinary CUDA: map, and per_thread on shared arrays."""

from math import prod

from tests.random.builder import Builder, step
from tests.random.features.roles import Role
from tests.random.features.shared import read, some_array
from tests.random.values import I32, Range, Value, around_zero, tile_type

# A loop whose length depends on the element. Its result lies in the range of `a`, plus at most 6.
DIVERGING = "[=](int a, int z) {{ for (int i = z % 4; i > 0; --i) a += {step}; return a; }}"


@step(1.5)
def map_elements(b: Builder) -> None:
    if not b.style.is_extended:
        return
    shape = b.any_tile().shape
    first = b.tile(I32, shape, around_zero(1000))
    function = DIVERGING.format(step=b.scalar(I32, Range(0, 2)))
    call = f"tx::map({function}, {first}, {b.operand(I32, shape, Range(0, 100))})"
    b.let(Value(call, I32, shape, first.range.plus(Range(0, 6))))


@step(1)
def map_over_memory(b: Builder) -> None:
    array = some_array(b)
    if not array:
        return
    size, start = prod(array.shape), f"[y = {array.name}.data()]"
    if b.chance(0.5):
        positions = b.tile(I32, b.any_tile().shape, Range(0, size - 1))
        call = f"tx::map({start}(int i) {{ return y[i]; }}, {positions})"
        b.let(Value(call, array.element, positions.shape, array.range))
        return
    value = b.operand(array.element, array.shape, array.range)
    function = f"{start}(int i, {array.element.name} z) {{ y[{size - 1} - i] = z; }}"
    b.emit(f"tx::map({function}, ct::iota<{tile_type(I32, array.shape)}>(), {value});")
    read(b, array)


@step(0.5)
def count_calls(b: Builder) -> None:
    """The function runs once for each element, whatever the layout repeats."""
    if not b.style.is_extended:
        return
    positions = b.tile(I32, b.any_tile().shape, Range(0, 6))
    array = b.array(I32, 7, Range(0, 9), is_written=True)
    b.emit(f"tx::map([=](int i) {{ atomicAdd({array.name} + i, 1); }}, {positions});")


@step(1)
def count_guarded_calls(b: Builder) -> None:
    """The function loops over memory, but only for some elements, which may be compacted."""
    if not b.style.is_extended:
        return
    shape = b.any_tile().shape
    positions, times = b.operand(I32, shape, Range(0, 6)), b.tile(I32, shape, Range(0, 3))
    array = b.array(I32, 7, Range(0, 9), is_written=True)
    loop = f"for (int k = 0; k < n; ++k) atomicAdd({array.name} + i, 1);"
    body = b.pick(["if (n) {}", "if (n != 0 && i < 5) {}", "if (!n) return; {}", "if (i) {}"])
    b.emit(f"tx::map([=](int i, int n) {{ {body.format(loop)} }}, {positions}, {times});")


@step(1)
def rotate_by_threads(b: Builder) -> None:
    array = some_array(b)
    if not array:
        return
    threads = 32 * b.between(1, min([8] + [role.warps for role in b.recall(Role)]))
    count = min(prod(array.shape), threads)
    body = f"auto z = y[i < {count} ? (i + 1) % {count} : 0]; "
    body += f"tx::sync_threads(); if (i < {count}) y[i] = z;"
    b.emit(f"tx::per_thread<{threads}>([y = {array.name}.data()](int i) {{ {body} }});")
    read(b, array)

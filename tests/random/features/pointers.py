"""Pointer tiles that are rearranged or chosen between before they are used."""

from math import prod

from tests.random import tensors
from tests.random.builder import Builder, source, step
from tests.random.features.aliasing import Scratch
from tests.random.features.shaping import other_shape
from tests.random.values import BOOL, I32, ZERO, Element, Range, Shape, Value, shape_type, tile_type


@source(1)
def through_moved_pointers(b: Builder, element: Element, shape: Shape, allowed: Range):
    form, original = f"ct::reshape<{shape_type(shape)}>({{}})", other_shape(b, shape)
    if len(shape) > 1 and b.chance(0.5):
        form, original = "ct::transpose({})", (shape[1], shape[0], *shape[2:])
    site = tensors.new_site(b, element, original, b.data_range(element, allowed))
    pointers, mask = tensors.pointers(b, site)
    text = f"ct::load({form.format(pointers)})"
    if mask:
        mask = form.format(f"ct::broadcast<{shape_type(original)}>({mask})")
        text = f"ct::load_masked({form.format(pointers)}, {mask})"
    return Value(text, element, shape, site.tensor.range.joined(ZERO))


@source(0.6)
def from_either_array(b: Builder, element: Element, shape: Shape, allowed: Range):
    values, offsets = b.data_range(element, allowed), f"ct::iota<{tile_type(I32, shape)}>()"
    first, second = (b.array(element, prod(shape), values, False).name for _ in range(2))
    pointers = f"({b.condition()} ? {first} : {second}) + {offsets}"
    if b.may_nest and b.chance(0.5):
        pointers = (
            f"ct::select({b.operand(BOOL, shape)}, {first} + {offsets}, {second} + {offsets})"
        )
    return Value(f"ct::load({pointers})", element, shape, values)


@step(1)
def shuffle_scratch(b: Builder) -> None:
    """Moves elements within a block's memory, through pointers that have no linear form."""
    for scratch in b.recall(Scratch)[-1:]:
        shape = b.any_tile().shape
        if prod(shape) > scratch.count:
            return
        offsets = f"ct::iota<{tile_type(I32, shape)}>()"
        turned = f"({offsets} + {b.index(9)}) % {prod(shape)}"
        source_offsets, target_offsets = b.random.sample([offsets, turned], 2)
        text = f"ct::load({b.pick(scratch.bases)} + {source_offsets})"
        moved = b.let(Value(text, scratch.element, shape, scratch.range))
        b.emit(f"ct::store({b.pick(scratch.bases)} + {target_offsets}, {moved});")

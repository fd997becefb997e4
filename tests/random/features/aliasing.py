"""Program order within a block: loads and stores of every kind on one piece of memory."""

from dataclasses import dataclass, field
from math import prod

from tests.random import tensors
from tests.random.builder import Builder, step
from tests.random.features.memory import load, store
from tests.random.program import Array
from tests.random.tensors import Site, Tensor
from tests.random.values import BIT, Element, Range, Shape, Value

SPARE = 16


@dataclass
class Scratch:
    """Each block has `count` elements from each of `bases`, which overlap."""

    element: Element
    range: Range
    count: int
    bases: list[str]
    tensors: list[Tensor] = field(default_factory=list)


def _scratch(b: Builder) -> Scratch:
    if b.recall(Scratch) and b.chance(0.9):
        return b.pick(b.recall(Scratch))
    like = b.any_tile()
    values = like.range.joined(BIT).clipped(like.element.exact)
    count = prod(like.shape) * b.pick([1, 2, 4]) + b.pick([0, 64])
    pitch = count + SPARE + -count % SPARE
    array = b.array(like.element, pitch * b.kernel.blocks, values, is_written=True)
    names = [array.name]
    if b.chance(0.4):
        array.is_restrict = False
        names.append(b.name("p"))
        alias = (array.name, b.pick([0, 0, 1, SPARE]))
        b.kernel.arrays.append(Array(names[1], like.element, 0, values, True, alias=alias))
    bases = names if b.kernel.blocks == 1 else [f"({name} + {b.block} * {pitch})" for name in names]
    scratch = Scratch(like.element, values, count, bases)
    b.remember(scratch)
    return scratch


def _site(b: Builder, scratch: Scratch, shape: Shape) -> Site | None:
    visible = [t for t in b.recall(Tensor) if t in scratch.tensors and len(t.extents) == len(shape)]
    if visible and b.chance(0.6):
        return tensors.site_in(b, b.pick(visible), shape)
    for choices in ([1, 2, 2], [1, 1, 2], [1], [1], [1]):
        lengths = [max(n * b.pick(choices) - b.pick([0, 0, 0, 1]), 1) for n in shape]
        laid_out = tensors.layout(
            b, scratch.element, lengths, tensors.contiguous_axis(b, len(shape))
        )
        if laid_out.count <= scratch.count:
            made = tensors.tensor(
                b, b.pick(scratch.bases), scratch.element, scratch.range, laid_out
            )
            scratch.tensors.append(made)
            b.remember(made)
            return tensors.site_in(b, made, shape)
    return None


def _access(b: Builder, scratch: Scratch) -> None:
    element, is_store = scratch.element, b.chance(0.5)
    if b.chance(0.2):
        place = f"{b.pick(scratch.bases)}[{b.index(min(scratch.count, 70))}]"
        if is_store:
            b.emit(f"{place} = {b.scalar(element, scratch.range)};")
        else:
            b.let(Value(place, element, None, scratch.range))
        return
    shape = b.any_tile().shape if is_store or b.chance(0.6) else b.shape()
    if site := _site(b, scratch, shape):
        if is_store:
            store(b, site, b.tile(element, shape, scratch.range))
        else:
            load(b, site)


@step(4)
def use_scratch(b: Builder) -> None:
    scratch = _scratch(b)
    for _ in range(b.between(2, 3)):
        _access(b, scratch)

"""Matrix products of every type and shape: alone, chained, and summed over a loop."""

from dataclasses import dataclass, replace
from math import isqrt, prod

from tests.random import tensors
from tests.random.builder import Builder, step
from tests.random.features import control
from tests.random.features.memory import load
from tests.random.values import (
    BF16,
    F16,
    F32,
    F64,
    FP8,
    I8,
    I32,
    TF32,
    U8,
    ZERO,
    Element,
    Range,
    Shape,
    Value,
    around_zero,
    cast,
    fitted,
    tile_type,
)

FACTORS = {F16: 5, BF16: 5, TF32: 1.5, F32: 1, F64: 1.5, I8: 1, U8: 0.5}
# What a factor may be converted from as it is loaded.
STORED_AS = {F16: (I8, U8, F32), BF16: (I8, U8, I32), TF32: (F32,)}
TENSOR_CORE_LENGTHS = (16, 32, 64, 64, 64, 128, 128)
OTHER_LENGTHS = (8, 24, 40, 48, 72, 80, 96, 176, 192)
MAX_COST = 2**24
# Products of fp8 are summed with fewer bits than float has.
FP8_SUMS = 2048


@dataclass
class Product:
    left: Element
    right: Element
    total: Element
    batch: Shape
    rows: int
    columns: int
    depth: int

    @property
    def shape(self) -> Shape:
        return (*self.batch, self.rows, self.columns)

    def cost(self) -> int:
        """Tensor cores are emulated far faster than a thread's own multiplications."""
        is_regular = (
            self.rows % 16 == 0 and self.columns % 8 == 0 and self.depth * self.left.size % 32 == 0
        )
        if not is_regular or self.left in (F32, F64):
            return prod(self.shape) * self.depth * 64
        # Only some batches reach them.
        return prod(self.shape) * self.depth * (1 if prod(self.batch) == 1 else 4)

    def limits(self, repeats: int) -> tuple[Range, Range]:
        """The ranges for the factors and for the first sum that keep `repeats` products exact."""
        terms = self.depth * repeats
        if self.total == F16 and terms > F16.exact.high // 2:
            self.total = F32
        room = (FP8_SUMS if self.left in FP8 else self.total.exact.high) // 2
        return around_zero(max(isqrt(room // terms), 1)), around_zero(room)


def _length(b: Builder, is_regular: bool) -> int:
    if not is_regular:
        return min(b.pick(b.style.lengths), 256)
    return b.pick(OTHER_LENGTHS if b.style.is_extended and b.chance(0.3) else TENSOR_CORE_LENGTHS)


def _product(b: Builder, like: Value | None = None) -> Product:
    left = b.pick(FP8) if b.style.has_fp8 and b.chance(0.8) else b.weighted(FACTORS)
    right = left if left.is_floating else b.pick([I8, U8])
    if left in FP8 and b.style.is_extended:
        right = b.pick(FP8)
    total = F64 if left == F64 else F32 if left.is_floating else I32
    if left in (F16, *FP8) and b.chance(0.15):
        total = F16
    regularity = b.pick([1, 1, 1, 0.8, 0.2])
    rows, columns, depth = (_length(b, b.chance(regularity)) for _ in range(3))
    batch = (b.pick([1, 2, 3 if b.style.is_extended else 4]),) * b.chance(0.12)
    if like:
        batch, (rows, depth) = like.shape[:-2], like.shape[-2:]
    elif b.chance(0.03) and "tx::channel" not in b.kernel.code():
        rows, columns, depth = b.pick([(128, 256, 16), (256, 128, 32), (256, 256, 16)])
    product = Product(left, right, total, batch, rows, columns, depth)
    free = ["columns"] if like else ["columns", "rows", "depth"]
    while product.cost() * b.trips() * b.kernel.blocks > MAX_COST:
        longest = max(free, key=lambda name: getattr(product, name))
        if getattr(product, longest) == 1:
            break
        setattr(product, longest, (getattr(product, longest) + 1) // 2)
    return product


def _factors(
    b: Builder, product: Product, allowed: Range, left: Value | None, counter: Value | None
):
    def factor(element: Element, rows: int, columns: int, depth_axis: int, batch: Shape) -> Value:
        shape = (*batch, rows, columns)
        if not counter or b.chance(0.2):
            return b.tile(element, shape, allowed)
        # One loaded tile may feed several products, also transposed.
        loads = [v for v in b.scopes[-1].values if v.element == element and allowed.covers(v.range)]
        for tile in loads if b.chance(0.5) else ():
            if tile.shape in (shape, shape if batch else shape[::-1]):
                return (
                    tile.written(f"ct::transpose({tile})", shape=shape)
                    if tile.shape != shape
                    else tile
                )
        is_transposed = not batch and b.chance(0.4)
        indices = {len(batch) + (1 - depth_axis if is_transposed else depth_axis): counter}
        stored = shape[::-1] if is_transposed else shape
        source = b.pick(STORED_AS[element]) if element in STORED_AS and b.chance(0.3) else element
        reach = b.data_range(source, b.data_range(element, allowed))
        site = tensors.new_site(b, source, stored, reach, indices=indices)
        tile = cast(load(b, site), element)
        return tile.written(f"ct::transpose({tile})", shape=shape) if is_transposed else tile

    if left:
        left = fitted(left, product.left, allowed)
    else:
        left = factor(product.left, product.rows, product.depth, 1, product.batch)
    batch = tuple(b.pick([n, n, 1]) for n in product.batch)
    return left, factor(product.right, product.depth, product.columns, 0, batch)


def _matrix(b: Builder) -> Value | None:
    """An earlier tile to multiply further."""
    tiles = [v for v in b.values() if v.shape and len(v.shape) in (2, 3) and max(v.shape) <= 256]
    return b.recent(tiles) if tiles and b.chance(0.6) else None


def _first_sum(b: Builder, product: Product, allowed: Range) -> Value:
    if b.chance(0.3):
        return b.tile(product.total, product.shape, allowed)
    zeros = f"ct::zeros<{tile_type(product.total, product.shape)}>()"
    return Value(zeros, product.total, product.shape, ZERO)


@step(3)
def multiply(b: Builder) -> None:
    like = _matrix(b)
    product = _product(b, like)
    factors, sums = product.limits(1)
    left, right = _factors(b, product, factors, like, None)
    first = _first_sum(b, product, sums)
    text = f"ct::mma({left}, {right}, {first})"
    if first.text.startswith("ct::zeros") and (product.total == F16) == (
        left.element in (F16, *FP8)
    ):
        text = b.pick([text, f"ct::matmul({left}, {right})"])
    reach = first.range.plus(left.range.times(right.range).summed(product.depth))
    b.let(first.written(text, range=reach))


@step(2)
def add_product(b: Builder, like: Value | None = None) -> None:
    """Adds a product to a sum that an enclosing loop carries."""
    if not control.loop_depths(b):
        return
    earlier = b.recall(Product) if like is None and b.chance(0.6) else []
    depth, product = (
        b.pick(control.loop_depths(b)),
        replace(earlier[-1]) if earlier else _product(b, like),
    )
    b.remember(product)
    count = b.weighted({1: 6, 2: 1})
    factors, sums = product.limits(b.trips(depth) * count)
    reach = around_zero(sums.high + factors.high**2 * product.depth * b.trips(depth) * count)
    with b.before(depth):
        total = control.carry(b, _first_sum(b, product, sums), reach)
    counter = b.scopes[control.loop_depths(b)[-1]].counter
    for _ in range(count):
        left, right = _factors(b, product, factors, like, counter)
        if b.chance(0.5 if like else 0.08):
            sign = b.operand(product.total, product.shape, around_zero(1))
            b.emit(f"{total} = {total} * {sign};")
        if b.chance(0.05):
            b.let(total)
        guard = f"if ({b.condition()}) " * b.chance(0.07)
        b.emit(f"{guard}{total} = ct::mma({left}, {right}, {total});")
    if b.chance(0.08):
        b.let(total)


@step(5)
def contract(b: Builder) -> None:
    """The main loop of a matrix product, or of attention, with other work in it at times."""
    if control.room_for_trips(b) < 2:
        return
    is_chained = b.chance(0.3)
    if is_chained:
        product = _product(b)
        factors, _ = product.limits(1)
        kept = b.tile(product.left, (*product.batch, product.rows, product.depth), factors)
    with control.loop(b, control.room_for_trips(b)) as counter:
        b.add_steps(b.weighted({0: 8, 1: 1}))
        scores = None
        if is_chained:
            left, right = _factors(b, product, factors, kept, counter)
            reach = left.range.times(right.range).summed(product.depth)
            zeros = f"ct::zeros<{tile_type(product.total, product.shape)}>()"
            scores = Value(
                f"ct::mma({left}, {right}, {zeros})", product.total, product.shape, reach
            )
            scores = b.let(scores)
            b.add_steps(b.between(0, 1))
            scores = b.recent([v for v in b.values() if v.shape == scores.shape])
        add_product(b, scores)
        if b.chance(0.15):
            add_product(b)
        b.add_steps(b.weighted({0: 8, 1: 1}))


@step(0.7)
def contract_repeatedly(b: Builder) -> None:
    """A pipeline that starts again, as in a block that walks several tiles or filter taps."""
    if control.room_for_trips(b) >= 4:
        with control.loop(b, 3):
            contract(b)

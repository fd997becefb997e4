"""Arrays with a shape, and the many ways to spell an access to a tile of one."""

from dataclasses import dataclass
from math import prod

from tests.random.builder import Builder
from tests.random.values import (
    BOOL,
    I32,
    I64,
    ZERO,
    Element,
    Range,
    Shape,
    Value,
    cast,
    commas,
    constant,
    shape_type,
    tile_type,
    with_length,
)

MAX_ARRAY = 40_000
VECTOR_BYTES = 16


@dataclass
class Tensor:
    span: str
    base: str
    element: Element
    range: Range
    extents: list[Value]
    strides: list[Value]


@dataclass
class Layout:
    """A span's arguments after its pointer, and how many elements it reaches over."""

    arguments: str
    extents: list[Value]
    strides: list[Value]
    count: int
    is_row_major: bool

    @property
    def is_image(self) -> bool:
        return len(self.strides) == 2 and self.strides[1].text == "1"


@dataclass
class Origin:
    """Where a tile starts on one axis: `index * step + offset`."""

    index: Value
    step: int
    offset: Value

    @property
    def range(self) -> Range:
        return self.index.range.times(Range(self.step, self.step)).plus(self.offset.range)

    def __str__(self) -> str:
        scaled = f"{self.index} * {self.step}" if self.step != 1 else str(self.index)
        terms = [term for term in (scaled, self.offset.text) if term.split()[0] != "0"]
        return " + ".join(terms) or "0"


@dataclass
class Site:
    """A tile of a tensor."""

    tensor: Tensor
    shape: Shape
    origins: list[Origin]

    def crosses(self, axis: int) -> bool:
        reach, extent = self.origins[axis].range, self.tensor.extents[axis].range.low
        return reach.low < 0 or reach.high + self.shape[axis] > extent

    @property
    def needs_mask(self) -> bool:
        return any(map(self.crosses, range(len(self.shape))))


def _product(b: Builder, left: Value, right: Value) -> Value:
    reach = left.range.times(right.range)
    if left.text == "1":
        return right
    if b.chance(0.3):
        return b.length(reach.low)
    return Value(f"({cast(left, I32)} * {cast(right, I32)})", I32, None, reach)


def _listed(b: Builder, template: str, numbers: list[Value]) -> str:
    words = [f"{n}_ic" if n.text.isdigit() and b.chance(0.7) else n.text for n in numbers]
    return f"{template}{{{commas(words)}}}" if numbers else "ct::shape<>{}"


def layout(b: Builder, element: Element, lengths: list[int], contiguous: int) -> Layout:
    """A layout whose innermost axis is `contiguous`."""
    rank, extents = len(lengths), [b.length(length) for length in lengths]
    order = list(range(rank))[::-1] if contiguous == rank - 1 else list(range(rank))
    side = "right" if contiguous == rank - 1 else "left"
    kind = b.weighted({"packed": 6, "padded": 1, "strided": 2}) if rank else "packed"
    if rank and order[0] != contiguous:
        kind = "strided"
    if kind == "strided":
        b.random.shuffle(order)
        order.sort(key=lambda axis: axis != contiguous)
    is_tidy = b.chance(b.style.tidiness)
    multiple = VECTOR_BYTES // element.size if is_tidy else b.pick([2, 3, 4, 5])
    strides = [constant(1)] * rank
    stride = b.length(b.pick([1, 1, 1, 2, 3])) if kind == "strided" and not is_tidy else constant(1)
    for axis in order:
        strides[axis] = stride
        reach = stride.range.low * lengths[axis]
        if kind == "strided":
            stride = b.length((reach // multiple + b.between(1, 2)) * multiple)
        elif kind == "padded" and axis == contiguous:
            stride = b.length(-(-reach // multiple) * multiple)
        else:
            stride = _product(b, stride, extents[axis])
    listed = _listed(b, "ct::extents", extents)
    arguments = {
        "packed": listed + (", ct::layout_left{}" if side == "left" else ""),
        "padded": f"ct::layout_{side}_padded_mapping{{{listed}, {multiple}{b.pick(['', '_ic'])}}}",
        "strided": f"ct::layout_strided_mapping{{{listed}, {_listed(b, 'ct::extents', strides)}}}",
    }[kind]
    count = 1 + sum((n - 1) * s.range.low for n, s in zip(lengths, strides, strict=True))
    return Layout(arguments, extents, strides, count, kind == "packed" and side == "right")


def _image(b: Builder, base: str, pointee: str, laid_out: Layout) -> str:
    """The whole array, perhaps as a region of a taller image or as the mirror of its own mirror."""
    height, width = (cast(extent, I64) for extent in laid_out.extents)
    stride = cast(laid_out.strides[0], I64)
    kind, pitch = f"tx::image<{pointee}>", f"{stride} * int(sizeof({pointee}))"
    return b.pick(
        [
            f"{kind}{{{base}, {height}, {width}, {pitch}}}",
            f"{kind}{{{base}, {height} + 3, {stride}, {pitch}}}.region(0, 0, {height}, {width})",
            f"{kind}{{{base} + ({height} - 1) * {stride}, {height}, {width}, -{pitch}}}.flipped()",
        ]
    )


def tensor(b: Builder, base: str, element: Element, values: Range, laid_out: Layout) -> Tensor:
    name, rank = b.name("s"), len(laid_out.extents)
    text = f"ct::tensor_span {name}{{{base}, {laid_out.arguments}}};"
    pointee = f"std::remove_reference_t<decltype(*{base})>"
    if laid_out.is_image and b.style.is_extended and b.chance(0.3):
        text = f"auto {name} = {_image(b, base, pointee, laid_out)};"
    elif laid_out.is_row_major and rank and b.style.is_extended and b.chance(0.3):
        text = f"tx::span<{pointee}, {rank}> {name}{{{base}, {commas(laid_out.extents)}}};"
    b.emit(text, defines=name, has_effect=False)
    return Tensor(name, base, element, values, laid_out.extents, laid_out.strides)


def contiguous_axis(b: Builder, rank: int) -> int:
    return b.pick([rank - 1] * 6 + [0, b.random.randrange(rank)]) if rank else -1


def _origins(b: Builder, shape: Shape, indices: list[Value], is_owned: bool) -> list[Origin]:
    kind = b.weighted({"partition": 6, "strided": 1, "offset": 3 if b.style.is_extended else 1})
    origins = []
    for index, length in zip(indices, shape, strict=True):
        origin = Origin(index, length, constant(0))
        if kind != "partition" and b.chance(0.5):
            gaps = [length + 1, length + 8]
            origin.step = b.pick(
                gaps if is_owned else [*gaps, 1, max(length - 2, 1), length // 2 + 1]
            )
        if kind == "offset" and b.chance(0.7):
            number = b.pick([-1, -1, -2, 1, 3, 8, -8, -length - 2])
            origin.offset = b.parameter(number) if b.chance(0.3) else constant(number)
        origins.append(origin)
    return origins


def _lengths(b: Builder, element: Element, shape: Shape, origins: list[Origin], contiguous: int):
    is_ragged, lengths = b.chance(0.55), []
    for axis, (origin, length) in enumerate(zip(origins, shape, strict=True)):
        reach = max(origin.range.high + length, 1)
        if is_ragged and b.chance(0.7):
            cut = b.between(0, length - 1) if b.chance(0.9) else b.between(0, reach)
            reach = max(reach - cut, 0 if b.chance(0.1) else 1)
        elif b.chance(0.2) and len(shape) < 4:
            reach += b.between(1, 5)
        if axis == contiguous and b.chance(b.style.tidiness) and (length > 2 or len(shape) < 3):
            multiple = VECTOR_BYTES // element.size
            reach = -(-reach // multiple) * multiple
        lengths.append(reach)
    return lengths


def new_site(
    b: Builder,
    element: Element,
    shape: Shape,
    values: Range,
    access: str = "read",
    indices: dict[int, Value] | None = None,
) -> Site:
    """A tile of a new array, which is only `read`, `owned` by this block, or `shared` by all."""
    chosen, rank = dict(indices or {}), len(shape)
    slices = 1
    if access == "owned":
        owners = [block_id for block_id in b.block_ids if block_id.range.high]
        if len(owners) <= rank and b.chance(0.8):
            chosen = dict(zip(b.random.sample(range(rank), len(owners)), owners, strict=True))
        else:
            slices = b.kernel.blocks
    room = MAX_ARRAY // (slices * prod(shape) * prod(i.range.high + 1 for i in chosen.values()))
    for axis in b.random.sample(range(rank), rank):
        if axis not in chosen:
            chosen[axis] = b.index(max(min(room, 6), 1))
            room //= chosen[axis].range.high + 1
    origins = _origins(b, shape, [chosen[axis] for axis in range(rank)], access == "owned")
    if prod(o.range.high + n for o, n in zip(origins, shape, strict=True)) > 2 * MAX_ARRAY:
        origins = [Origin(o.index, n, constant(0)) for o, n in zip(origins, shape, strict=True)]
    contiguous = contiguous_axis(b, rank)
    laid_out = layout(b, element, _lengths(b, element, shape, origins, contiguous), contiguous)
    pitch = max(laid_out.count, 1)
    if slices > 1 and b.chance(b.style.tidiness):
        pitch += -pitch % VECTOR_BYTES
    array = b.array(element, pitch * slices, values, is_written=access != "read")
    base = array.name
    if b.chance(0.15):
        array.shift, base = 0, f"ct::assume_aligned<{VECTOR_BYTES}>({base})"
    if slices > 1:
        base = f"({base} + {b.block} * {b.length(pitch)})"
    return Site(tensor(b, base, element, values, laid_out), shape, origins)


def site_in(b: Builder, within: Tensor, shape: Shape) -> Site:
    """Some tile of a tensor that exists."""
    counts = [max(-(-e.range.low // n), 1) for e, n in zip(within.extents, shape, strict=True)]
    return Site(within, shape, _origins(b, shape, [b.index(n) for n in counts], False))


def view(b: Builder, site: Site) -> tuple[str, list[Value]] | None:
    """A view that has the site as a tile, and its indices; None if there is none."""
    if any(origin.offset.text != "0" for origin in site.origins):
        return None
    steps = tuple(origin.step for origin in site.origins)
    arguments = f"{site.tensor.span}, {shape_type(site.shape)}{{}}"
    indices = [origin.index for origin in site.origins]
    if steps == site.shape and (not steps or b.chance(0.95)):
        return f"ct::partition_view{{{arguments}}}", indices
    return f"ct::strided_view{{{arguments}, {shape_type(steps)}{{}}}}", indices


def coordinates(b: Builder, shape: Shape, axis: int, element: Element = I32) -> Value:
    """A tile that counts along one axis, and broadcasts to `shape`."""
    length, line = shape[axis], with_length((1,) * len(shape), axis, shape[axis])
    flat = f"ct::iota<{tile_type(element, (length,))}>()"
    forms = [f"ct::iota<{tile_type(element, line)}>()", f"ct::reshape<{shape_type(line)}>({flat})"]
    if b.style.is_extended and element == I32:
        forms.append(f"tx::arange<{length}, {axis}, {len(shape)}>()")
    if b.chance(0.15):
        below, line = prod(shape[axis + 1 :]), shape
        forms = [f"(ct::iota<{tile_type(element, shape)}>() / {below} % {length})"]
    return Value(b.pick(forms), element, line, Range(0, length - 1))


def _define(b: Builder, letter: str, text: str) -> str:
    name = b.name(letter)
    b.emit(f"auto {name} = {text};", defines=name, has_effect=False)
    return name


def _below(b: Builder, position: str, line: Value, origin: Origin, extent: Value) -> str:
    """`position < extent`, in one of the ways that programs write it."""
    return b.weighted(
        {
            f"({position} < {extent})": 8,
            f"({extent} > {position})": 1,
            f"({position} <= {extent} - 1)": 1,
            f"!({position} >= {extent})": 1,
            f"({line} < {extent} - ({origin}))": 2,
            f"({extent} - {position} > 0)": 1,
            f"(ct::element_cast<u32>({position}) < u32({extent}))": 1,
        }
    )


def pointers(b: Builder, site: Site, wraps: bool = False) -> tuple[str, str]:
    """A pointer tile for the site and its mask, which may be empty."""
    element, terms, tests = b.weighted({I32: 5, I64: 1}), [], []
    for axis, origin in enumerate(site.origins):
        line = coordinates(b, site.shape, axis, element)
        if b.chance(0.05):
            line = line.written(f"({site.shape[axis] - 1} - {line})")
        position = _define(b, "c", f"{origin} + {line}")
        extent = cast(site.tensor.extents[axis], element)
        if wraps and origin.range.low >= 0 and extent.range.low:
            position = b.pick([f"{position} % {extent}", f"ct::min({position}, {extent} - 1)"])
        elif site.crosses(axis) or b.chance(0.3):
            tests += [b.pick([f"({position} >= 0)", f"(-1 < {position})"])] * (origin.range.low < 0)
            tests.append(_below(b, position, line, origin, extent))
        stride = cast(site.tensor.strides[axis], element)
        terms.append(position if stride.text == "1" else f"{position} * {stride}")
    b.random.shuffle(terms)
    if len(terms) > 1 and b.chance(0.4):
        terms = [f"({' + '.join(terms)})"]
    terms = terms or [f"ct::zeros<{tile_type(I32, ())}>()"]
    return " + ".join([site.tensor.base, *terms]), b.pick([" & ", " && "]).join(tests)


def with_random_mask(b: Builder, mask: str, shape: Shape) -> str:
    if not b.may_nest or b.chance(0.85):
        return mask
    return " & ".join(filter(None, [mask and f"({mask})", b.operand(BOOL, shape).text]))


def padded(values: Range, site: Site) -> Range:
    return values.joined(ZERO) if site.needs_mask else values

"""Loads and stores of arrays that nothing else touches: views, pointer tiles, masks and padding."""

from tests.random import tensors
from tests.random.builder import Builder, source, step
from tests.random.features.hints import access_hint
from tests.random.program import NAME, walk
from tests.random.tensors import Site, Tensor
from tests.random.values import (
    E4M3,
    FLOATS,
    I32,
    ZERO,
    Element,
    Range,
    Shape,
    Value,
    commas,
    constant,
    fitted,
    shape_type,
)

BORDERS = ("zero", "clamp", "mirror", "wrap", "symmetric")


class Input(Tensor):
    """A tensor that is never written."""


class OwnSite(Site):
    """A tile that no other block touches."""


def _load_pointers(b: Builder, site: Site, may_stray: bool) -> Value:
    tensor = site.tensor
    pointers, mask = tensors.pointers(b, site, wraps=may_stray and b.chance(0.15))
    mask = tensors.with_random_mask(b, mask, site.shape)
    loaded = Value(f"ct::load({pointers})", tensor.element, site.shape, tensor.range)
    if not mask:
        return loaded
    pad = constant(0, tensor.element)
    if b.chance(0.3) and b.may_nest:
        pad = b.operand(tensor.element, site.shape, tensor.range)
    arguments = [pointers, mask] + [pad] * (pad.range != ZERO or b.chance(0.5))
    text = f"ct::load_masked({commas(arguments)})"
    return loaded.written(text, range=tensor.range.joined(pad.range))


def borders(b: Builder, rank: int) -> str:
    """Return one border for all axes, or one for each."""
    return ", ".join(f"tx::border::{b.pick(BORDERS)}" for _ in range(b.pick((1, rank))))


def _load_at(b: Builder, site: Site, may_stray: bool) -> Value:
    tensor, shape, offsets = site.tensor, shape_type(site.shape), commas(site.origins)
    pad = constant(0)
    if b.chance(0.25):
        pad = constant(b.between(*tensor.range), tensor.element)
        text = f"tx::load_at_or<{shape}>({tensor.span}, {pad}, {offsets})"
    else:
        border = f", {borders(b, len(site.origins))}" if may_stray and b.chance(0.5) else ""
        text = f"tx::load_at<{shape}{border}>({tensor.span}, {offsets})"
    reach = tensor.range.joined(pad.range) if site.needs_mask else tensor.range
    return Value(text, tensor.element, site.shape, reach)


def load(b: Builder, site: Site, may_stray: bool = True) -> Value:
    """With `may_stray`, positions outside the tensor may be folded back into it."""
    view, hint = tensors.view(b, site), ""
    if view and b.chance(0.75):
        member = "load_masked" if site.needs_mask or b.chance(0.3) else "load"
        text, hint = f"{view[0]}.{member}({commas(view[1])})", access_hint(b)
        loaded = Value(
            text, site.tensor.element, site.shape, tensors.padded(site.tensor.range, site)
        )
    elif site.shape and b.style.is_extended and b.chance(0.7):
        loaded = _load_at(b, site, may_stray)
    else:
        loaded = _load_pointers(b, site, may_stray)
    return b.let(loaded, hint=hint)


def store(b: Builder, site: Site, value: Value) -> None:
    view = tensors.view(b, site)
    if view and b.chance(0.75):
        member = "store_masked" if site.needs_mask or b.chance(0.3) else "store"
        b.emit(f"{view[0]}.{member}({commas([value, *view[1]])});", hint=access_hint(b))
    elif site.shape and b.style.is_extended and b.chance(0.7):
        b.emit(f"tx::store_at({site.tensor.span}, {value}, {commas(site.origins)});")
    else:
        pointers, mask = tensors.pointers(b, site)
        mask = tensors.with_random_mask(b, mask, site.shape)
        call = "store_masked" if mask else "store"
        b.emit(f"ct::{call}({commas(filter(None, [pointers, value, mask]))});")


def store_to_new_array(b: Builder, value: Value) -> None:
    element = value.element
    # The array's first contents must be numbers that the element holds.
    first = value.range.joined(Range(0, 1)).clipped(element.exact)
    if value.shape is None:
        array = b.array(element, b.kernel.blocks, first, is_written=True)
        b.emit(f"{array.name}[{b.block}] = {value};")
        return
    site = tensors.new_site(b, element, value.shape, first, "owned")
    site.tensor.range = first.joined(value.range)
    store(b, site, value)
    b.remember(OwnSite(site.tensor, site.shape, site.origins))


def store_unused(b: Builder) -> None:
    """Makes every value of the scope count."""
    scope = b.scopes[-1]
    uses = [name for s in walk(scope.statements) for name in NAME.findall(s.text)]
    for value in list(scope.values):
        if uses.count(value.text) == 1:
            store_to_new_array(b, value)


@source(12)
def loaded(b: Builder, element: Element, shape: Shape, allowed: Range) -> Value:
    site = tensors.new_site(b, element, shape, b.data_range(element, allowed))
    b.remember(Input(**vars(site.tensor)))
    return load(b, site)


@source(2)
def loaded_again(b: Builder, element: Element, shape: Shape, allowed: Range) -> Value | None:
    inputs = [tensor for tensor in b.recall(Input) if len(tensor.extents) == len(shape)]
    return load(b, tensors.site_in(b, b.pick(inputs), shape)) if inputs else None


@source(0.7)
def padded_with_specials(b: Builder, element: Element, shape: Shape, allowed: Range):
    """Infinities and NaN come in as padding, and are taken out again at once."""
    if not element.is_floating or not shape:
        return None
    site = tensors.new_site(b, element, shape, b.data_range(element, allowed))
    view = tensors.view(b, site)
    if not view:
        return None
    padding = b.pick(["nan"] + ["negative_inf", "positive_inf"] * (element != E4M3))
    text = f"{view[0]}.load_masked<ct::view_padding::{padding}>({commas(view[1])})"
    if element not in FLOATS:
        text, element = f"ct::element_cast<float>({text})", FLOATS[2]
    raw, bound = b.name("x"), element.literal(b.between(*site.tensor.range))
    b.emit(f"auto {raw} = {text};", defines=raw, has_effect=False)
    choices = {
        "nan": [f"ct::max({raw}, {bound})", f"ct::select(ct::isnan({raw}), {bound}, {raw})"],
        "negative_inf": [f"ct::max({raw}, {bound})"],
        "positive_inf": [
            f"ct::min({raw}, {bound})",
            f"ct::select(ct::isinf({raw}), {bound}, {raw})",
        ],
    }
    return Value(b.pick(choices[padding]), element, shape, site.tensor.range)


@step(2)
def store_a_tile(b: Builder) -> None:
    store_to_new_array(b, b.any_tile())


@step(1)
def load_a_scalar(b: Builder) -> None:
    element, index = b.pick([I32, b.element()]), b.index(12)
    array = b.array(element, index.range.high + 1, b.data_range(element), is_written=False)
    b.let(Value(f"{array.name}[{index}]", element, None, array.range))


@step(2)
def revisit(b: Builder) -> None:
    """Reads back or overwrites what this block stored, perhaps in another spelling."""
    if not b.recall(OwnSite):
        store_a_tile(b)
    site = b.pick(b.recall(OwnSite))
    element, allowed = site.tensor.element, site.tensor.range
    if b.chance(0.7):
        load(b, site, may_stray=False)
    if b.chance(0.6):
        b.add_steps(b.between(0, 1))
        store(b, site, fitted(b.tile(element, site.shape, allowed), element, allowed))

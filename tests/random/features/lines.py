"""Work along one axis: scans with options, subscripts, permutations and selections."""

from tests.random.builder import Builder, step
from tests.random.features.reductions import COMPOSE, LAST_NONZERO
from tests.random.values import (
    BOOL,
    I32,
    I64,
    U32,
    Range,
    Value,
    around_zero,
    commas,
    fitted,
    tile_type,
    with_length,
)

THREE = (
    "[](u32 a, u32 b, int m, u32 c, u32 d, int n) "
    "{ return tx::tuple<u32, u32, int>{a * c, b * c + d, n != 0 ? n : m}; }"
)


def _members(b: Builder, call: str, members: list[Value]) -> None:
    """Name some members of the pair or tuple that the call gives."""
    name = b.name("x")
    b.emit(f"auto {name} = {call};", defines=name, has_effect=False)
    for index in b.random.sample(range(len(members)), b.between(1, len(members))):
        member = ("first", "second")[index] if len(members) == 2 else f"get<{index}>()"
        b.let(members[index].written(f"{name}.{member}"))


@step(4)
def scan_with_options(b: Builder) -> None:
    if not b.style.is_extended:
        return
    shape = b.any_tile(min_rank=1).shape
    axis, kind = b.random.randrange(len(shape)), b.pick(["reduce", "scan", "scan", "scan"])
    line = with_length(shape, axis, 1)
    word, small = (U32, U32.exact), (I32, around_zero(2))
    function, kinds = b.pick(
        [(LAST_NONZERO, [small]), (COMPOSE, [word] * 2), (THREE, [word, word, small])]
    )
    arguments = [function, *(b.tile(element, shape, reach) for element, reach in kinds)]
    options = [
        f"tx::{name}({commas(b.operand(element, line, reach) for element, reach in kinds)})"
        for name in ("seed", "exclusive")[: 1 + (kind == "scan")]
        if b.chance(0.5)
    ]
    if kind == "scan" and b.chance(0.4):
        options.append(f"tx::segments({b.operand(BOOL, shape)})")
    b.random.shuffle(options)
    direction = ", tx::direction::reverse" * (kind == "scan" and b.chance(0.4))
    call = f"tx::{kind}<{axis}{direction}>({commas([*arguments, *options])})"
    results = [Value(call, e, shape if kind == "scan" else line, reach) for e, reach in kinds]
    if len(results) == 1:
        b.let(results[0])
    else:
        _members(b, call, results)


@step(2)
def subscript(b: Builder) -> None:
    if not b.style.is_extended:
        return
    x = b.any_tile(min_rank=1)
    if len(x.shape) == 1 and b.chance(0.5):
        positions = b.tile(I32, b.any_tile().shape, Range(0, x.shape[0] - 1))
        b.let(x.written(f"{x}[{positions}]", shape=positions.shape))
    else:
        b.let(x.written(f"{x}[{b.index(x.shape[0])}]", shape=x.shape[1:] or None))


@step(2.5)
def gather_along_axis(b: Builder) -> None:
    if not b.style.is_extended:
        return
    x = b.any_tile(min_rank=1)
    axis = b.random.randrange(len(x.shape))
    length = x.shape[axis]
    positions = [f"tx::arange<{n}, {i}, {len(x.shape)}>()" for i, n in enumerate(x.shape)]
    own, anywhere = positions[axis], b.tile(I32, x.shape, Range(0, length - 1))
    forms = [f"{length - 1} - {own}", f"({own} + {b.index(length)}) % {length}", str(anywhere)]
    positions[axis] = b.pick(forms)
    b.let(x.written(f"tx::gather({x}, {commas(positions)})"))


@step(2)
def running_top_k(b: Builder) -> None:
    if not b.style.is_extended:
        return
    x = b.any_tile(min_rank=1)
    axis, trips = b.random.randrange(len(x.shape)), b.parameter(b.between(1, 3))
    kept = b.between(1, min(x.shape[axis], 20))
    shape, other = with_length(x.shape, axis, kept), b.tile(x.element, x.shape, x.range)
    first = b.tile(x.element, with_length(x.shape, axis, 1), x.range)
    name, fresh = b.name("x"), f"i % 2 ? {x} : {other}"
    both = b.pick([f"r.first, {fresh}", f"{fresh}, r.first"])
    places = tile_type(I32, shape)
    start = f"tx::pair{{ct::broadcast<{places}::shape_type>({first}), ct::zeros<{places}>()}}"
    loop = (
        f"for (int i = 0; i < {trips}; ++i) r = tx::top_k<{kept}, {axis}>(ct::cat<{axis}>({both}));"
    )
    b.emit(
        f"auto {name} = [&] {{ auto r = {start}; {loop} return r; }}();",
        defines=name,
        has_effect=False,
    )
    b.let(
        x.written(
            f"{name}.first", shape=shape, range=x.range.joined(other.range).joined(first.range)
        )
    )
    b.let(Value(f"{name}.second", I32, shape, Range(0, x.shape[axis] + kept - 1)))


@step(1)
def sort_by_digit(b: Builder) -> None:
    if not b.style.is_extended:
        return
    shape, mask = (b.pick([512, 700, 2048]),), b.pick([1, 15, 100, 255])
    keys = fitted(b.tile(I32, shape, around_zero(10**6)), U32, U32.exact)
    keys = keys.written(f"({keys} & {mask}u)", range=Range(0, mask))
    values = b.tile(I32, shape)
    order = b.pick(["", ", tx::order::descending"])
    _members(b, f"tx::sort_by_key<0{order}>({keys}, {values})", [keys, values])


@step(1)
def map_to_several(b: Builder) -> None:
    if not b.style.is_extended:
        return
    x = b.tile(I32, b.any_tile().shape, Range(0, 1000))
    function = "[](int n) { return tx::tuple<int, i64, bool>{n / 7, n % 7, n > 3}; }"
    results = [x, Value("", I64, x.shape, Range(0, 6)), Value("", BOOL, x.shape, Range(0, 1))]
    _members(
        b,
        f"tx::map({function}, {x})",
        [r.written("", range=Range(0, r.range.high)) for r in results],
    )

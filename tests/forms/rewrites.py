"""The ways to spell a base kernel, none of which changes what it computes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tests.forms.bases import Base, Tile

PROLOGUE = """#include <cuda_fp16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
template <class T>
using In = const T* __restrict__;
template <class T>
using Out = T* __restrict__;
template <int... N>
__tile__ auto zeros() { return ct::zeros<ct::tile<float, ct::shape<N...>>>(); }
template <int... N>
__tile__ auto iota() { return ct::iota<ct::tile<int, ct::shape<N...>>>(); }
"""
SPARE_PARAMETERS = (
    "In<__half> other, Out<float> log, int* __restrict__ tickets, int across, int down"
)
UNRELATED = "// unrelated"

# Each covers N elements in steps of T, and defines `step` and `first` for the BODY.
_STEP, _FIRST = "const int step = first / T; BODY", "const int first = step * T; BODY"
LOOPS = {
    "tiles": f"for (int step : ct::irange(0, ct::ceildiv(N, T))) {{ {_FIRST} }}",
    "elements": f"for (int first : ct::irange(0, N, T)) {{ {_STEP} }}",
    "plain_for": f"for (int first = 0; first < N; first += T) {{ {_STEP} }}",
    "two_counters": "for (int step = 0, first = 0; first < N; ++step, first += T) { BODY }",
    "while": f"int first = 0; while (first < N) {{ {_STEP} first += T; }}",
    "do_while": f"int first = 0; if (N > 0) do {{ {_STEP} }} while ((first += T) < N);",
    "break": f"for (int step = 0;; ++step) {{ if (step * T >= N) break; {_FIRST} }}",
    "until_equal": f"for (int step = 0; step != (N + T - 1) / T; ++step) {{ {_FIRST} }}",
    "rest": f"for (int rest = N; rest > 0; rest -= T) {{ const int first = N - rest; {_STEP} }}",
    "unsigned": f"for (unsigned first = 0; first < unsigned(N); first += T) {{ {_STEP} }}",
    "wide": f"for (long long first = 0; first < N; first += T) {{ {_STEP} }}",
    "flattened": "for (int flat : ct::irange(0, ct::ceildiv(N, T))) {"
    f" const int step = flat / across * across + flat % across; {_FIRST} }}",
}
# Each defines `i` and `j`, and has a last line.
_FROM_BLOCK = "const int i = block / across, j = block % across;"
_TICKET = "ct::atomic_add<ct::memory_order::relaxed>(tickets, 1)"
GRIDS = {
    "plain": ("const int i = ct::bid().y, j = ct::bid().x;", ""),
    "flattened": (f"const int block = ct::bid().x; {_FROM_BLOCK}", ""),
    "queue": (
        f"for (int block = {_TICKET}; block < across * down; block = {_TICKET}) {{ {UNRELATED}\n"
        f"  {_FROM_BLOCK}",
        "}",
    ),
}
WORK = {
    "copy": "ct::store(log + iota<256>(), ct::element_cast<float>(ct::load(other + iota<256>())));",
    "product": "ct::store(log + iota<64, 16>(), ct::mma(ct::load(other + iota<64, 16>()),"
    " ct::load(other + iota<16, 16>()), zeros<64, 16>()));",
}


@dataclass(frozen=True)
class Form:
    loop: str = "tiles"
    access: str = "spans"
    grid: str = "plain"
    # `late` loads each tile just before its first use, and `reversed` turns all that it can around.
    order: str = "plain"
    before: str = ""
    after: str = ""


FORMS = {
    "plain": Form(),
    "reversed": Form(order="reversed"),
    "late_loads": Form(order="late"),
    **{f"loop_{loop}": Form(loop=loop) for loop in LOOPS if loop != "tiles"},
    **{access: Form(access=access) for access in ("views", "pointers", "flat_pointers")},
    "moving_pointers": Form(access="moving_pointers"),
    "flattened_grid": Form(grid="flattened"),
    "work_queue": Form(grid="queue"),
    **{f"{work}_before": Form(before=work) for work in WORK},
    **{f"{work}_after": Form(after=work) for work in WORK},
    "views_over_elements": Form(loop="elements", access="views", order="reversed"),
    "pointers_in_while": Form(loop="while", access="moving_pointers", order="late"),
}


def suits(base: Base, form: Form) -> bool:
    needs_loop = form.loop != "tiles" or form.access == "moving_pointers" or form.grid == "queue"
    has_rim = any(tile.rim for tile in base.loads)
    return (bool(base.streamed) or not needs_loop) and not (has_rim and form.access == "views")


def _lengths(tile: Tile) -> str:
    return ", ".join(str(length + 2 * tile.rim) for length in tile.shape)


def _span(tile: Tile) -> str:
    extents = (f"ct::integral_constant<{n}>{{}}" if n.isdigit() else n for n in tile.extents)
    return f"ct::tensor_span{{{tile.array}, ct::extents{{{', '.join(extents)}}}}}"


def _origins(tile: Tile, first: str = "first") -> list[str]:
    places = zip(tile.place, tile.shape, strict=True)
    origins = [{"step": first, "0": "0"}.get(at, f"{at} * {length}") for at, length in places]
    return [f"{origin} - {tile.rim}" if tile.rim else origin for origin in origins]


def _pointers(tile: Tile, is_flat: bool, first: str = "first") -> tuple[str, str]:
    """A tile of pointers, and its mask."""
    height, width = (length + 2 * tile.rim for length in tile.shape)
    offsets = [f"iota<{height}, 1>()", f"iota<1, {width}>()"]
    if is_flat:
        offsets = [f"iota<{height}, {width}>() {operator} {width}" for operator in "/%"]
    row, column = (f"({a} + {b})" for a, b in zip(_origins(tile, first), offsets, strict=True))
    tests = [f"({at} < {extent})" for at, extent in zip((row, column), tile.extents, strict=True)]
    tests += [f"({at} >= 0)" for at in (row, column) if tile.rim]
    return f"{tile.array} + {row} * {tile.extents[1]} + {column}", " & ".join(tests)


def _load(tile: Tile, access: str) -> str:
    shape = f"ct::shape<{_lengths(tile)}>"
    if access == "spans":
        return f"tx::load_at<{shape}>({_span(tile)}, {', '.join(_origins(tile))})"
    if access == "views":
        view = f"ct::partition_view{{{_span(tile)}, {shape}{{}}}}"
        return f"{view}.load_masked({', '.join(tile.place)})"
    pointers, mask = _pointers(tile, access == "flat_pointers")
    is_moving = access == "moving_pointers" and tile.is_streamed
    return f"ct::load_masked({f'{tile.name}_at' if is_moving else pointers}, {mask})"


def _store(tile: Tile, access: str) -> str:
    if access == "spans":
        return f"tx::store_at({_span(tile)}, {tile.name}, {', '.join(_origins(tile))});"
    if access == "views":
        view = f"ct::partition_view{{{_span(tile)}, ct::shape<{_lengths(tile)}>{{}}}}"
        return f"{view}.store_masked({tile.name}, {', '.join(tile.place)});"
    pointers, mask = _pointers(tile, access == "flat_pointers")
    return f"ct::store_masked({pointers}, {tile.name}, {mask});"


def _body(base: Base, form: Form, tiles: list[Tile]) -> list[str]:
    """The base's statements, with the loads of these tiles among them."""
    lines = list(base.body)
    if form.order == "reversed":
        lines = [lines[index] for index in base.reordered] or lines
    for tile in tiles if form.order == "reversed" else reversed(tiles):
        uses = (index for index, line in enumerate(lines) if re.search(rf"\b{tile.name}\b", line))
        place = next(uses) if form.order == "late" else 0
        lines.insert(place, f"auto {tile.name} = {_load(tile, form.access)};")
    return lines


def _loop(base: Base, form: Form) -> Iterator[str]:
    extent, step = base.walked
    start = [f"auto {t.name} = {_load(t, form.access)};" for t in base.loads if not t.is_streamed]
    start += base.start
    yield from reversed(start) if form.order == "reversed" else start
    body = _body(base, form, base.streamed)
    for tile in base.streamed if form.access == "moving_pointers" else ():
        yield f"auto {tile.name}_at = {_pointers(tile, False, first='0')[0]};"
        pitch = f" * {tile.extents[1]}" if tile.place[0] == "step" else ""
        body.append(f"{tile.name}_at = {tile.name}_at + {step}{pitch};")
    loop = re.sub(r"\bN\b", extent, re.sub(r"\bT\b", str(step), LOOPS[form.loop]))
    head, tail = loop.split(" BODY ")
    yield from (head, *(f"  {line}" for line in body), tail)


def kernel(base: Base, name: str) -> str:
    """The kernel in the form of that name, with a statement on each line."""
    form = FORMS[name]
    before, after = (work and f"{WORK[work]}  {UNRELATED}" for work in (form.before, form.after))
    main = _loop(base, form) if base.streamed else _body(base, form, list(base.loads))
    head, last = GRIDS[form.grid]
    lines = [before, head, *main, _store(base.result, form.access), last, after]
    code = "".join(f"  {line}\n" for line in lines if line)
    return f"\n__tile_global__ void {name}({base.parameters}, {SPARE_PARAMETERS}) {{\n{code}}}\n"

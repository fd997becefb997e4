"""The kernels that are rewritten. Each is said once, without a spelling of its loop or accesses."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tile:
    """A tile of a row-major matrix.

    `place` has its number on each axis: `i` or `j` of the block, `step` of the loop, or `0`.
    """

    name: str
    array: str
    extents: tuple[str, str]
    shape: tuple[int, int]
    place: tuple[str, str]
    # The elements that it takes from its neighbours on each side.
    rim: int = 0

    @property
    def is_streamed(self) -> bool:
        return "step" in self.place


@dataclass(frozen=True)
class Base:
    """A kernel loads, runs `start`, repeats `body` for each streamed tile, and stores `result`."""

    name: str
    parameters: str
    loads: tuple[Tile, ...]
    result: Tile
    # Parts of facts that the signature of its plain form must have.
    needs: tuple[str, ...]
    start: tuple[str, ...] = ()
    body: tuple[str, ...] = ()
    # Another order of `body`, which keeps its dependences.
    reordered: tuple[int, ...] = ()

    @property
    def streamed(self) -> list[Tile]:
        return [tile for tile in self.loads if tile.is_streamed]

    @property
    def walked(self) -> tuple[str, int]:
        """The extent that the loop covers, and its step."""
        tile = self.streamed[0]
        axis = tile.place.index("step")
        return tile.extents[axis], tile.shape[axis]


PRODUCT = Base(
    "product",
    "In<__half> a, In<__half> b, Out<__half> c, int m, int n, int k",
    loads=(
        Tile("left", "a", ("m", "k"), (128, 64), ("i", "step")),
        Tile("right", "b", ("n", "k"), (128, 64), ("j", "step")),
    ),
    start=("auto acc = zeros<128, 128>();",),
    body=("acc = ct::mma(left, ct::transpose(right), acc);",),
    result=Tile("ct::element_cast<__half>(acc)", "c", ("m", "n"), (128, 128), ("i", "j")),
    needs=("producer's loop: tma_load a", "loop: wgmma_wait leaving 1"),
)

ATTENTION = Base(
    "attention",
    "In<__half> q, In<__half> k, In<__half> v, Out<__half> out, int m, int n",
    loads=(
        Tile("queries", "q", ("m", "64"), (128, 64), ("i", "0")),
        Tile("keys", "k", ("n", "64"), (128, 64), ("step", "0")),
        Tile("values", "v", ("n", "64"), (128, 64), ("step", "0")),
    ),
    start=(
        "auto peak = zeros<128, 1>() - INFINITY;",
        "auto total = zeros<128, 1>();",
        "auto acc = zeros<128, 64>();",
    ),
    body=(
        "auto scores = ct::mma(queries, ct::transpose(keys), zeros<128, 128>());",
        "auto new_peak = ct::max(peak, ct::reduce_max<1>(scores));",
        "auto weights = ct::exp2(scores - new_peak);",
        "auto decay = ct::exp2(peak - new_peak);",
        "total = total * decay + ct::sum<1>(weights);",
        "acc = acc * decay;",
        "acc = ct::mma(ct::element_cast<__half>(weights), values, acc);",
        "peak = new_peak;",
    ),
    reordered=(0, 1, 3, 7, 5, 2, 6, 4),
    result=Tile("ct::element_cast<__half>(acc / total)", "out", ("m", "64"), (128, 64), ("i", "0")),
    needs=("producer's loop: tma_load v", "loop: wgmma_wait leaving 1"),
)

SUM = Base(
    "sum",
    "In<float> x, In<float> y, Out<float> out, int m, int n",
    loads=(
        Tile("terms", "x", ("m", "n"), (16, 128), ("step", "j")),
        Tile("weights", "y", ("m", "n"), (16, 128), ("step", "j")),
    ),
    start=("auto total = zeros<16, 128>();", "auto norm = zeros<16, 128>();"),
    body=("total += terms * weights;", "norm += weights;"),
    reordered=(1, 0),
    result=Tile("total / norm", "out", ("16", "n"), (16, 128), ("0", "j")),
    needs=("loop: copy_async x", "loop: copy_async y"),
)

STENCIL = Base(
    "stencil",
    "In<float> image, In<float> gain, Out<float> out, int m, int n",
    loads=(
        Tile("halo", "image", ("m", "n"), (32, 128), ("i", "j"), rim=1),
        Tile("gains", "gain", ("m", "n"), (32, 128), ("i", "j")),
    ),
    body=(
        "const auto at = [&](int y, int x) { return tx::window<ct::shape<32, 128>>(halo, y, x); };",
        "auto beside = at(1, 0) + at(1, 2);",
        "auto above = at(0, 1) + at(2, 1);",
        "auto centre = at(1, 1) * gains;",
    ),
    reordered=(0, 3, 2, 1),
    result=Tile("centre - beside - above", "out", ("m", "n"), (32, 128), ("i", "j")),
    needs=("store out by threads, 16 bytes",),
)

TRANSPOSE = Base(
    "transpose",
    "In<float> a, In<float> b, In<float> c, Out<float> out, int m, int n",
    loads=(
        Tile("t", "a", ("n", "m"), (64, 64), ("j", "i")),
        Tile("u", "b", ("m", "n"), (64, 64), ("i", "j")),
        Tile("v", "c", ("m", "n"), (64, 64), ("i", "j")),
    ),
    body=("auto turned = ct::transpose(t) * 2;", "auto plain = u * v;"),
    reordered=(1, 0),
    result=Tile("turned + plain", "out", ("m", "n"), (64, 64), ("i", "j")),
    needs=("store out by threads, 16 bytes",),
)

BASES = (PRODUCT, ATTENTION, SUM, STENCIL, TRANSPOSE)

"""Two chained products in a loop, with a mask on the scores and running sums of their rows."""

from tests.random import tensors
from tests.random.builder import Builder, step
from tests.random.features import control
from tests.random.features.memory import load
from tests.random.values import BF16, F16, F32, ZERO, Shape, Value, around_zero, tile_type

FACTORS, WEIGHTS = around_zero(1), around_zero(256)
MAX_BLOCKS, MAX_TRIPS = 6, 4


def _zeros(shape: Shape) -> Value:
    return Value(f"ct::zeros<{tile_type(F32, shape)}>()", F32, shape, ZERO)


def _masked(b: Builder, scores: Value, counter: Value) -> Value:
    shape = scores.shape
    column = f"{counter} * {shape[1]} + {tensors.coordinates(b, shape, 1)}"
    row = f"{b.index(3)} * {shape[0]} + {tensors.coordinates(b, shape, 0)}"
    limit = b.parameter(b.between(0, MAX_TRIPS * shape[1]))
    tests = [f"({column} < {limit})", f"({column} <= {row})", f"({row} - ({column}) > {limit})"]
    mask = b.pick([" & ", " & ", " | "]).join(b.random.sample(tests, b.between(1, 2)))
    choices = b.random.sample([scores.text, "-3.0f"], 2)
    return b.let(scores.written(f"ct::select({mask}, {choices[0]}, {choices[1]})"))


@step(0.4)
def attend(b: Builder) -> None:
    if len(b.scopes) > 1 or b.kernel.blocks > MAX_BLOCKS:
        return
    element, rows = b.pick([F16, BF16]), b.pick([16, 64, 64, 128])
    keys, depth, width = b.pick([32, 64, 64]), b.pick([16, 32, 64]), b.pick([16, 32, 64])

    def loaded(shape: Shape, indices: dict[int, Value]) -> Value:
        return load(b, tensors.new_site(b, element, shape, FACTORS, indices=indices))

    queries, reach = loaded((rows, depth), {}), WEIGHTS.summed(keys * MAX_TRIPS + 1)
    total = control.carry(b, _zeros((rows, width)), reach)
    first = _zeros((rows, 1)) if b.chance(0.7) else b.tile(F32, (rows, 1), WEIGHTS)
    sums = control.carry(b, first, reach)
    with control.loop(b, MAX_TRIPS) as counter:
        right = f"ct::transpose({loaded((keys, depth), {0: counter})})"
        scores = _zeros((rows, keys))
        scores = b.let(scores.written(f"ct::mma({queries}, {right}, {scores})", range=WEIGHTS))
        if b.chance(0.6):
            scores = _masked(b, scores, counter)
        scale = ""
        if b.chance(0.7):
            peak = f"ct::reduce_max<1>({scores})"
            sign = Value(f"ct::select({peak} > 5.0f, 1.0f, -1.0f)", F32, (rows, 1), FACTORS)
            scale = f" * {b.let(sign)}"
        if b.chance(0.7):
            b.emit(f"{sums} = {sums}{scale} + ct::sum<1>({scores});")
        values = loaded((keys, width), {0: counter})
        weights = f"ct::element_cast<{element.name}>({scores})"
        b.emit(f"{total} = ct::mma({weights}, {values}, {total}{scale});")

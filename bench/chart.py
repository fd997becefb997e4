"""A run as an SVG chart: each kind of peer's time over tile2cu's, one row a workload."""

import math
from collections.abc import Iterator

from bench.harness.report import COMPILERS, OURS, Figures, medians, speed_of_light

_LIBRARY, _LIGHT = "best library", "speed of light"
# Shapes differ as well as colours, for print and for colour-blind readers.
_MARKS = {
    _LIBRARY: 'd="M-4 -4h8v8h-8z" fill="#0072b2"',
    "triton": 'd="M0 -5.5l5.5 5.5l-5.5 5.5l-5.5 -5.5z" fill="#e69f00"',
    "nvcc-tile": 'd="M0 -5l5 9h-10z" fill="#009e73"',
    _LIGHT: 'd="M-1 -6h2v12h-2z" fill="#777"',
}
_TICKS = (0.25, 0.5, 0.7, 1, 1.5, 2, 4, 8, 16)
_LEFT, _PLOT, _RIGHT, _TOP, _ROW = 230, 600, 40, 76, 16


def ratios(workload: Figures) -> dict[str, float]:
    """Return the best time of each kind of peer, and the speed of light, over tile2cu's."""
    times = medians(workload)
    if OURS not in times:
        return {}
    best = {_LIGHT: speed_of_light(workload)[0]}
    for name in (name for name in times if name != OURS):
        kind = next((each for each in COMPILERS if name.startswith(each)), _LIBRARY)
        best[kind] = min(times[name], best.get(kind, math.inf))
    return {kind: time / times[OURS] for kind, time in best.items()}


def _x(ratio: float) -> float:
    least, most = _TICKS[0], _TICKS[-1]
    shown = min(max(ratio, least), most)
    return _LEFT + _PLOT * math.log(shown / least) / math.log(most / least)


def _text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}">{words}</text>'


def _mark(kind: str, x: float, y: float) -> str:
    return f'<path transform="translate({x:.0f} {y:.0f})" {_MARKS[kind]} opacity="0.85"/>'


def _frame(height: int) -> Iterator[str]:
    title = "Time over tile2cu's: to the right of the line, tile2cu is faster"
    yield _text(_LEFT + _PLOT / 2, 14, title, "middle")
    for index, kind in enumerate(_MARKS):
        x = _LEFT + 50 + index * 135
        yield _mark(kind, x, 36)
        yield _text(x + 10, 36, kind, "start")
    for tick in _TICKS:
        colour = "#000" if tick == 1 else "#ddd"
        yield f'<path d="M{_x(tick):.0f} {_TOP - 8}V{height - 8}" stroke="{colour}"/>'
        beyond = {_TICKS[0]: "≤ ", _TICKS[-1]: "≥ "}.get(tick, "")
        yield _text(_x(tick), _TOP - 18, f"{beyond}{tick}", "middle")


def chart(figures: Figures) -> str:
    """Return the whole file."""
    rows = {each["name"]: ratios(each) for each in figures["workloads"]}
    width, height = _LEFT + _PLOT + _RIGHT, _TOP + _ROW * len(rows)
    stripes, marks = [], []
    for index, (name, row) in enumerate(rows.items()):
        y = _TOP + _ROW * index
        if index % 2 == 0:
            stripes.append(f'<path d="M0 {y}H{width}" stroke="#f3f3f3" stroke-width="{_ROW}"/>')
        marks.append(_text(_LEFT - 14, y, name, "end"))
        marks += [_mark(kind, _x(ratio), y) for kind, ratio in row.items()]
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        ' font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        *stripes,
        *_frame(height),
        *marks,
        "</svg>\n",
    ]
    return "\n".join(lines)

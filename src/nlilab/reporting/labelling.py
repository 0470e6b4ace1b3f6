"""Write names beside the points of a panel, clear of each other."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

_REACHES = (3, 6, 10, 15, 21, 28, 36)
"""In points, from a marker to its name. Beyond the first, a short line joins them."""
_ANGLES = np.radians([0, 90, 180, 270, 45, 135, 315, 225, 22, 68, 112, 158, 202, 248, 292, 338])
_MARKER = 1.5


class _Spot(NamedTuple):
    """Where a name could go, in boxes of left, bottom, right and top: [1, 4] for it, and [points, 4] along its line."""

    name: np.ndarray
    line: np.ndarray


def _around(centres: np.ndarray, half: Any) -> np.ndarray:
    return np.hstack([centres - half, centres + half])


def _hits(some: np.ndarray, others: np.ndarray) -> bool:
    return bool(((some[:, None, :2] < others[:, 2:]) & (some[:, None, 2:] > others[:, :2])).all(axis=2).any())


def _spots(
    start: np.ndarray, half: np.ndarray, markers: np.ndarray, boxes: np.ndarray, bounds: np.ndarray
) -> Iterator[_Spot]:
    """The nearest first. A line that crossed another marker would seem to name that one."""
    others = _around(markers[abs(markers - start).max(axis=1) > 2 * _MARKER], _MARKER)
    for reach, way in product(_REACHES, np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])):
        steps = np.linspace(start, start + way * reach, reach)
        spot = _Spot(_around(steps[-1:] + half * way / abs(way).max(), half), _around(steps, 0.25))
        inside = (spot.name[0, :2] >= bounds[:2]).all() and (spot.name[0, 2:] <= bounds[2:]).all()
        if inside and not _hits(spot.name, boxes) and not _hits(spot.line, others):
            yield spot


def _arrangement(choices: Sequence[Sequence[_Spot]], nearest: int) -> dict[int, _Spot]:
    """Each name takes a free spot no nearer than `nearest`, which leaves its neighbours room, and then moves in."""
    chosen: dict[int, _Spot] = {}
    for least, (index, spots) in product((nearest, 0), enumerate(choices)):
        others = [spot for other, spot in chosen.items() if other != index]
        names = np.vstack([np.empty((0, 4)), *(spot.name for spot in others)])
        taken = np.vstack([names, *(spot.line for spot in others)])
        for spot in spots:
            if len(spot.line) >= least and not (_hits(spot.name, taken) or _hits(spot.line, names)):
                chosen[index] = spot
                break
    return chosen


def name_points(
    panel: Axes, points: Sequence[tuple[str, tuple[float, float], Any]], markers: np.ndarray, curves: np.ndarray
) -> int:
    """Each is a name, its place and its colour. Returns how many found room. The panel's own place must be fixed.

    No name covers another, a line, or a point of the `markers` or `curves`, which are [points, 2]. Earlier names
    count for more.
    """
    scale, to_screen = panel.figure.dpi / 72, panel.transData.transform
    look: dict[str, Any] = {"size": "small", "ha": "center", "va": "center"}
    texts = [panel.text(*place, name, color=np.multiply(colour, 0.7), **look) for name, place, colour in points]
    centres, bounds = to_screen(markers) / scale, np.divide(panel.get_window_extent().extents, scale)
    boxes = _around(np.vstack([centres, to_screen(curves) / scale]), _MARKER)
    halves = [np.divide(text.get_window_extent().size, 2 * scale) + np.array([1, 0]) for text in texts]
    choices = [
        list(_spots(to_screen(point[1]) / scale, half, centres, boxes, bounds))
        for point, half in zip(points, halves, strict=True)
    ]
    tries = (_arrangement(choices, nearest) for nearest in _REACHES)
    best = max(tries, key=lambda chosen: [index in chosen for index in range(len(texts))])

    def middles(boxes: np.ndarray) -> np.ndarray:
        return np.asarray(panel.transData.inverted().transform(scale * (boxes[:, :2] + boxes[:, 2:]) / 2))

    for index, text in enumerate(texts):
        if not (spot := best.get(index)):
            text.remove()
            continue
        text.set(position=middles(spot.name)[0])
        if len(spot.line) > _REACHES[0]:
            panel.plot(*middles(spot.line[[0, -1]]).T, color="0.5", linewidth=0.3, scalex=False, scaley=False)
    return len(best)

"""Write names beside the points of a panel, clear of each other."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

_REACHES = (3, 6, 10, 15, 21, 28, 36)
"""In points, from a marker to its name. Beyond the first, a short line joins them."""
_ANGLES = np.radians([0, 90, 180, 270, 45, 135, 315, 225, 22, 68, 112, 158, 202, 248, 292, 338])
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_MARKER = 1.5
"""Half the width of a marker, in points."""


class NamedPoint(NamedTuple):
    name: str
    place: tuple[float, float]
    colour: tuple[float, float, float]


class _Spot(NamedTuple):
    """Where a name could go. A box is its left, bottom, right and top, in points."""

    name: np.ndarray
    """[1, 4]: the box of the name."""
    line: np.ndarray
    """[reach, 4]: small boxes along the line from the marker."""


def _around(centres: np.ndarray, half_size: np.ndarray | float) -> np.ndarray:
    """From [n, 2] centres to [n, 4] boxes."""
    return np.hstack([centres - half_size, centres + half_size])


def _hits(boxes: np.ndarray, others: np.ndarray) -> bool:
    """Whether any of [n, 4] boxes overlaps any of [m, 4] others."""
    starts_before_end = boxes[:, None, :2] < others[:, 2:]
    ends_after_start = boxes[:, None, 2:] > others[:, :2]
    return bool((starts_before_end & ends_after_start).all(axis=2).any())


def _spots(
    start: np.ndarray, half_size: np.ndarray, markers: np.ndarray, obstacles: np.ndarray, bounds: np.ndarray
) -> Iterator[_Spot]:
    """The nearest first. A line that crossed another marker would seem to name that one."""
    is_elsewhere = abs(markers - start).max(axis=1) > 2 * _MARKER
    other_markers = _around(markers[is_elsewhere], _MARKER)
    for reach, direction in product(_REACHES, _DIRECTIONS):
        steps = np.linspace(start, start + direction * reach, reach)
        centre = steps[-1:] + half_size * direction / abs(direction).max()
        spot = _Spot(_around(centre, half_size), _around(steps, 0.25))
        is_inside = (spot.name[0, :2] >= bounds[:2]).all() and (spot.name[0, 2:] <= bounds[2:]).all()
        if is_inside and not _hits(spot.name, obstacles) and not _hits(spot.line, other_markers):
            yield spot


def _arrangement(choices: Sequence[Sequence[_Spot]], nearest: int) -> dict[int, _Spot]:
    """Each name takes a free spot no nearer than `nearest`, which leaves its neighbours room, and then moves in."""
    chosen: dict[int, _Spot] = {}
    for least_reach in (nearest, 0):
        for index, spots in enumerate(choices):
            others = [spot for other, spot in chosen.items() if other != index]
            names = np.vstack([np.empty((0, 4)), *(spot.name for spot in others)])
            taken = np.vstack([names, *(spot.line for spot in others)])
            for spot in spots:
                if len(spot.line) >= least_reach and not (_hits(spot.name, taken) or _hits(spot.line, names)):
                    chosen[index] = spot
                    break
    return chosen


def name_points(panel: Axes, points: Sequence[NamedPoint], markers: np.ndarray, curves: np.ndarray) -> int:
    """Returns how many names found room. The panel's own place must be fixed.

    No name covers another, a line, or a point of the `markers` or `curves`, which are [points, 2]. Earlier names
    count for more.
    """
    pixels_a_point = panel.figure.dpi / 72

    def in_points(places: np.ndarray | tuple[float, float]) -> np.ndarray:
        return panel.transData.transform(places) / pixels_a_point

    def middles_as_data(boxes: np.ndarray) -> np.ndarray:
        return np.asarray(panel.transData.inverted().transform(pixels_a_point * (boxes[:, :2] + boxes[:, 2:]) / 2))

    centres = in_points(markers)
    obstacles = _around(np.vstack([centres, in_points(curves)]), _MARKER)
    bounds = np.divide(panel.get_window_extent().extents, pixels_a_point)
    texts = []
    choices = []
    for point in points:
        darker = np.multiply(point.colour, 0.7)
        text = panel.text(*point.place, point.name, color=darker, size="small", ha="center", va="center")
        half_size = np.divide(text.get_window_extent().size, 2 * pixels_a_point) + np.array([1, 0])
        texts.append(text)
        choices.append(list(_spots(in_points(point.place), half_size, centres, obstacles, bounds)))
    arrangements = (_arrangement(choices, nearest) for nearest in _REACHES)
    best = max(arrangements, key=lambda chosen: [index in chosen for index in range(len(texts))])

    for index, text in enumerate(texts):
        if index not in best:
            text.remove()
            continue
        spot = best[index]
        text.set(position=middles_as_data(spot.name)[0])
        if len(spot.line) > _REACHES[0]:
            ends = middles_as_data(spot.line[[0, -1]])
            panel.plot(*ends.T, color="0.5", linewidth=0.3, scalex=False, scaley=False)
    return len(best)

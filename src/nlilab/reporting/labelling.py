"""Write names beside the points of a panel, clear of each other."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

_REACHES = (3, 6, 10, 15, 21, 28, 36, 45, 55)
"""In points, from a marker to its name. Beyond the first, a short line joins them."""
_ANGLES = np.radians([0, 90, 180, 270, 45, 135, 315, 225, 22, 68, 112, 158, 202, 248, 292, 338])
_MARKER = 1.5


def name_points(panel: Axes, points: Sequence[tuple[str, tuple[float, float], Any]], markers: np.ndarray) -> int:
    """Each is a name, its place and its colour. Returns how many found room. The panel's own place must be fixed.

    No name covers another, a line, or one of the `markers`, which are [markers, 2].
    """
    scale = panel.figure.dpi / 72
    centres = panel.transData.transform(markers.reshape(-1, 2))
    taken = np.hstack([centres - _MARKER * scale, centres + _MARKER * scale])  # [boxes, 4]
    names, bounds = np.empty((0, 4)), panel.get_window_extent().extents
    ways = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])

    def hits(box: np.ndarray, boxes: np.ndarray) -> bool:
        return bool(((box[:2] < boxes[:, 2:]) & (box[2:] > boxes[:, :2])).all(axis=1).any())

    for name, place, colour in points:
        text = panel.text(*place, name, size="small", ha="center", va="center", color=np.multiply(colour, 0.7))
        half, start = (
            np.divide(text.get_window_extent().size, 2) + np.array([scale, 0]),
            panel.transData.transform(place),
        )
        for reach, way in ((reach, way) for reach in _REACHES for way in ways):
            end = start + way * reach * scale
            middle = end + half * way / abs(way).max()
            box, steps = np.hstack([middle - half, middle + half]), np.linspace(start, end, reach)
            line = np.hstack([steps - scale / 4, steps + scale / 4])
            inside = (box[:2] >= bounds[:2]).all() and (box[2:] <= bounds[2:]).all()
            if inside and not hits(box, taken) and not any(hits(step, names) for step in line):
                break
        else:
            text.remove()
            continue
        to_data = panel.transData.inverted().transform
        text.set(position=to_data(middle))
        if reach > _REACHES[0]:
            panel.plot(*to_data([start, end]).T, color="0.5", linewidth=0.3, scalex=False, scaley=False)
        taken, names = np.vstack([taken, box, line]), np.vstack([names, box])
    return len(names)

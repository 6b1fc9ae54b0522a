"""Draws a density with matplotlib, which is imported only here."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._arrays import Floats, Labels
from ._grid import Grid

# The nodes on each axis, by the number of columns.
NODES = {1: 1024, 2: 256}


def current_axes() -> Any:
    """The current axes of pyplot."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        error.add_note('plot needs matplotlib: pip install "kde-rs[plot]"')
        raise
    return pyplot.gca()


def draw_curve(ax: Any, grid: Grid, labels: Labels, style: dict[str, Any]) -> None:
    (line,) = ax.plot(grid.axes[0], grid.values, **style)
    line.sticky_edges.y.append(0)
    ax.update_datalim([(grid.axes[0][0], 0)])
    _name_axes(ax, [*_names(labels), "Density"])


def draw_contours(
    ax: Any,
    grid: Grid,
    labels: Labels,
    masses: Floats,
    levels_holding: Callable[[Floats], Floats],
    style: dict[str, Any],
) -> None:
    # matplotlib wants increasing levels. Masses that share a plateau share a level.
    masses = np.sort(masses)[::-1]
    levels, firsts = np.unique(levels_holding(masses), return_index=True)
    if "cmap" not in style and "colors" not in style:
        style["colors"] = [style.pop("color", None) or f"C{len(ax.collections)}"]
    contours = ax.contour(*grid.axes, grid.values.T, levels=levels, **style)
    texts = [f"{100 * mass:g}%" for mass in masses[firsts]]
    ax.clabel(contours, fmt=dict(zip(levels, texts, strict=True)))
    _name_axes(ax, _names(labels))


def _names(labels: Labels) -> list[str]:
    return [str(label) if isinstance(labels, list) else "" for label in labels]


def _name_axes(ax: Any, names: Sequence[str]) -> None:
    """Names the axes that have no name yet. A column's name is never read as a formula."""
    for axis, name in zip((ax.xaxis, ax.yaxis), names, strict=True):
        if name and not axis.get_label_text():
            axis.set_label_text(name, parse_math=False)

"""A grid's layout, from what users ask for, and its result."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Floats, Labels, as_count
from ._settings import Intervals, as_intervals, closed, in_column_order


class Grid(NamedTuple):
    """A density on a grid: `values[i, j]` is that at `(axes[0][i], axes[1][j])`."""

    axes: list[Floats]
    values: Floats

    @property
    def mass(self) -> float:
        """The probability inside the grid, by the trapezoidal rule."""
        total = self.values
        for axis in self.axes:
            total = (total[1:] + total[:-1]).sum(axis=0) * (axis[1] - axis[0]) / 2
        return float(total)


class PlaceGrid(Grid):
    """A grid with a longitude and a latitude among its axes, whose cells differ in area."""

    cell_areas: Floats
    """At each node, the area that one square unit of angle has."""

    @property
    def mass(self) -> float:
        return Grid(self.axes, self.values * self.cell_areas).mass


def lay_out_grid(
    size: int | Sequence[int] | Mapping[Any, int],
    limits: Intervals,
    labels: Labels,
    default: Callable[[list[int]], list[tuple[float, float]]],
) -> list[tuple[float, float, int]]:
    """Each axis's first node, last node and size. `default` has the ends not given."""
    each = (
        in_column_order(size, labels, "size")
        if np.iterable(size)
        else [size] * len(labels)
    )
    sizes = [as_count(nodes, "size") for nodes in each]
    if len(sizes) != len(labels):
        raise ValueError(f"there are {len(sizes)} sizes for {len(labels)} columns")
    given = as_intervals(limits, labels, "limits")
    is_open = len(given) < len(sizes) or any(None in ends for ends in given.values())
    defaults = default(sizes) if is_open else [(0.0, 0.0)] * len(sizes)
    return [
        (*closed(given.get(at, (None, None)), ends), sizes[at])
        for at, ends in enumerate(defaults)
    ]

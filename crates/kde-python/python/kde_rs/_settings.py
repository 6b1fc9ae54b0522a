"""Turns the parameters that the estimators share into the extension's settings."""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Floats, Labels, as_floats, as_number, as_vector, is_whole

Bandwidth: TypeAlias = str | float | ArrayLike | Mapping[Any, float]

# A low and a high end. None leaves one open.
Interval: TypeAlias = tuple[float | None, float | None]

# One for all columns, one for each, or some by column.
Intervals: TypeAlias = (
    Interval | Sequence[Interval | None] | Mapping[Any, Interval] | None
)


# A longitude's column and a latitude's, each by its label or its position.
Geographic: TypeAlias = Sequence[Hashable] | None


class Place(NamedTuple):
    """The positions of a longitude and a latitude."""

    longitude: int
    latitude: int
    is_on_earth: bool = True
    """Whether they are in degrees on the Earth, or else in radians on the unit sphere."""


class Settings(NamedTuple):
    """What `settings.rs` reads. The libraries check the values."""

    kernel: str | None
    bandwidth: str | float | Floats | None
    tolerance: float
    # A column, its two ends, and whether they are those of a period.
    supports: list[tuple[int, float, float, bool]]
    adaptive: bool | Floats
    categorical: Sequence[int] = ()
    place: Place | None = None


def position(column: Hashable, labels: Labels, name: str) -> int:
    """The position of a column that is given by its label or, failing that, by position."""
    if column in labels:
        return labels.index(column)
    if is_whole(column) and 0 <= int(column) < len(labels):
        return int(column)
    known = f"0 to {len(labels) - 1}" if isinstance(labels, range) else labels
    raise ValueError(f"{name} names the column {column!r}, but the columns are {known}")


def one_or_many(columns: Any) -> list[Any]:
    """One column's label or position, or several of them, as a list."""
    is_many = isinstance(columns, Iterable) and not isinstance(columns, str)
    return list(columns) if is_many else [columns]


def by_position(values: Any, labels: Labels, name: str) -> dict[int, Any]:
    """A dict's or a pandas Series's values, by the position of each key's column."""
    if not hasattr(values, "items"):
        raise ValueError(f"{name} takes a dict by column, not {values!r}")
    placed = {position(key, labels, name): value for key, value in values.items()}
    if len(placed) < len(values):
        raise ValueError(f"{name} names a column twice")
    return placed


def in_column_order(values: Any, labels: Labels, name: str) -> Any:
    """Values that have keys as a list, with one for every column; others as they are."""
    if not hasattr(values, "items"):
        return values
    placed = by_position(values, labels, name)
    for at, label in enumerate(labels):
        if at not in placed:
            raise ValueError(f"{name} has no value for the column {label!r}")
    # A frame's values are Series.
    return [in_column_order(placed[at], labels, name) for at in range(len(labels))]


def as_bandwidth(given: Bandwidth | None, labels: Labels) -> str | float | Floats:
    """A rule's name, a number, a number for each column, or a matrix."""
    if isinstance(given, str | float):
        return given
    widths = as_floats(in_column_order(given, labels, "bandwidth"), "bandwidth")
    if isinstance(given, bool | None) or widths.ndim > 2:
        raise ValueError(
            f"bandwidth must be a rule, numbers or a matrix, not {given!r}"
        )
    return widths if widths.ndim else float(widths)


def numeric_labels(labels: Labels, categorical: Collection[int]) -> Labels:
    """The labels of the columns that a bandwidth is for."""
    if not categorical:
        return labels
    return [label for at, label in enumerate(labels) if at not in categorical]


def as_intervals(
    given: Any, labels: Labels, name: str, categorical: Collection[int] = ()
) -> dict[int, Interval]:
    """The interval of each column that has one. One for all is for the numeric ones."""
    if given is None:
        return {}
    if hasattr(given, "items"):
        placed = by_position(given, labels, name)
    elif _is_interval(given):
        placed = {at: given for at in range(len(labels)) if at not in categorical}
    elif is_list_of(given, len(labels)):
        placed = {at: ends for at, ends in enumerate(given) if ends is not None}
    else:
        raise ValueError(
            f"{name} must be a pair (low, high), a pair for each of the {len(labels)} "
            f"columns, or a dict of pairs by column, not {given!r}"
        )
    return {at: _as_interval(ends, name) for at, ends in placed.items()}


def is_list_of(values: Any, count: int) -> bool:
    """Whether these are so many values in a list, a tuple or an array."""
    is_list = bool(np.iterable(values)) and not isinstance(values, str)
    return is_list and len(values) == count


def _is_interval(ends: Any) -> bool:
    return is_list_of(ends, 2) and not any(map(np.iterable, ends))


def _as_interval(ends: Any, name: str) -> Interval:
    if not _is_interval(ends):
        raise ValueError(f"{name} must hold pairs (low, high), not {ends!r}")
    low, high = (end if end is None else as_number(end, name) for end in ends)
    return low, high


def as_supports(
    bounds: Intervals, periods: Intervals, labels: Labels, categorical: Collection[int]
) -> list[tuple[int, float, float, bool]]:
    """The bounds and the periods together."""
    bounded = as_intervals(bounds, labels, "bounds", categorical)
    periodic = as_intervals(periods, labels, "periods", categorical)
    if both := bounded.keys() & periodic.keys():
        raise ValueError(f"column {labels[min(both)]!r} has both bounds and a period")
    return [
        (at, *closed(ends, (-math.inf, math.inf)), at in periodic)
        for at, ends in (bounded | periodic).items()
    ]


def closed(interval: Interval, others: tuple[float, float]) -> tuple[float, float]:
    """The interval, with one of the `others` for an end that is open."""
    low, high = interval
    return others[0] if low is None else low, others[1] if high is None else high


def as_place(given: Geographic, labels: Labels) -> Place | None:
    """The place that `geographic` names."""
    if given is None:
        return None
    if not is_list_of(given, 2):
        raise ValueError(
            f"geographic must be a pair (longitude, latitude), not {given!r}"
        )
    longitude, latitude = (position(column, labels, "geographic") for column in given)
    return Place(longitude, latitude)


def as_adaptive(given: bool | ArrayLike) -> bool | Floats:
    """Whether to use Abramson's rule, or a factor for each row."""
    if isinstance(given, bool | np.bool_):
        return bool(given)
    if isinstance(given, str) or not np.iterable(given):
        raise ValueError(f"adaptive must be True, False or factors, not {given!r}")
    return as_vector(given, "adaptive")

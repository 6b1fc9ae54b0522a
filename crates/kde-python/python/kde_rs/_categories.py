"""Categorical columns, whose values the extension sees as numbers."""

import math
import re
import reprlib
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from ._arrays import Data, Floats, Labels, as_floats, as_table, floats_of
from ._settings import one_or_many, position

# By position, each categorical column's values. A value's index is its number.
Categories: TypeAlias = dict[int, list[Hashable]]

# Some columns, each by its label or its position.
Columns: TypeAlias = Iterable[Hashable] | None

# The number of any value that the training rows did not have.
_UNSEEN = -1.0

# Text with more distinct values than this, most of them numbers, is a numeric column.
_FEW_VALUES = 20


def find_categories(X: Data, named: Columns) -> Categories:
    """The categories of the columns that are named, and of those whose type has some."""
    if named is None and not nw.dependencies.is_into_dataframe(X):
        return {}
    columns, labels = _split(X)
    names = [] if named is None else one_or_many(named)
    if any(isinstance(name, bool | np.bool_) for name in names):
        raise ValueError(
            "categorical takes the columns' labels or positions, not booleans"
        )
    chosen = {position(name, labels, "categorical") for name in names}
    return {
        at: _in_order(_distinct(column))
        for at, column in enumerate(columns)
        if at in chosen or (isinstance(column, nw.Series) and _has_categories(column))
    }


def encode(X: Data, categories: Categories, name: str = "X") -> tuple[Floats, Labels]:
    """Like `as_table`, with the number of each category in its place."""
    if not categories:
        return as_table(X, name)
    columns, labels = _split(X)
    table = np.empty((len(columns[0]), len(columns)))
    for at, column in enumerate(columns):
        if at in categories:
            table[:, at] = numbers_of(_values(column), categories[at])
        else:
            read = floats_of if isinstance(column, nw.Series) else as_floats
            table[:, at] = read(column, f"column {labels[at]!r} of {name}")
    return table, labels


def numbers_of(values: Sequence[Any], known: list[Hashable]) -> list[float]:
    """Each value's number, which is NaN for a gap. One table may hold as text a code
    that another holds as a number."""
    numbers: dict[Hashable, float] = {value: at for at, value in enumerate(known)}
    if others := set(values).difference(numbers):
        loose = {_as_code(value): at for at, value in enumerate(known)}
        for value in others:
            is_gap = _is_gap(value)
            numbers[value] = math.nan if is_gap else loose.get(_as_code(value), _UNSEEN)
    return [numbers[value] for value in values]


def number_of_seen(value: Any, known: list[Hashable]) -> float:
    """The number of a value that must be one of the known categories."""
    [number] = numbers_of([value], known)
    if not number >= 0:
        raise ValueError(
            f"no row has the category {value!r}; they have {reprlib.repr(known)}"
        )
    return number


def _as_code(value: Hashable) -> Hashable:
    """The integer that a text spells, or else the value itself."""
    is_code = isinstance(value, str) and re.fullmatch(r"-?(0|[1-9][0-9]{0,17})", value)
    return int(str(value)) if is_code else value


def decode(points: Floats, categories: Categories) -> NDArray[Any]:
    """One point or a table of them, as objects with the categories' own values."""
    if not categories:
        return points
    decoded = points.astype(object)
    for at, known in categories.items():
        values = np.fromiter([*known, None], object)
        decoded[..., at] = values[np.nan_to_num(points[..., at], nan=-1).astype(int)]
    return decoded


def some_categories(categories: Categories, kept: Sequence[int]) -> Categories:
    """The categories of a model of these columns."""
    return {new: categories[at] for new, at in enumerate(kept) if at in categories}


def _split(X: Data) -> tuple[list[Any], Labels]:
    """A frame's columns as series, or those of any other table as arrays."""
    if nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        if frame.columns:
            return list(frame.iter_columns()), list[Hashable](frame.columns)
    table = X if isinstance(X, np.ndarray) else np.asarray(X, object)
    if table.ndim != 2 or table.shape[1] == 0:
        raise ValueError(f"X must be a table of rows, not of the shape {table.shape}")
    return list(table.T), range(table.shape[1])


def _values(column: Any) -> list[Any]:
    return list(column.to_list() if isinstance(column, nw.Series) else column.tolist())


def _distinct(column: Any) -> list[Any]:
    return [value for value in set(_values(column)) if not _is_gap(value)]


def _in_order(values: list[Any]) -> list[Hashable]:
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=repr)


def _is_gap(value: object) -> bool:
    """Whether this is None, NaN, or the NA or NaT of pandas."""
    return value is None or type(value).__name__ == "NAType" or value != value  # noqa: PLR0124


def _has_categories(column: Any) -> bool:
    """Whether a series holds booleans, categories or text. A stray word among numbers
    makes a whole column text, and is then to be refused, not taken for a category."""
    if column.dtype in (nw.Boolean, nw.Categorical, nw.Enum):
        return True
    if column.dtype not in (nw.String, nw.Object):
        return False
    values = _distinct(column)
    if not values or not all(isinstance(value, str | bool) for value in values):
        return False
    are_few = len(values) <= min(_FEW_VALUES, len(column) / 2)
    return are_few or 2 * sum(map(_is_number, values)) < len(values)


def _is_number(value: str | bool) -> bool:
    try:
        return isinstance(value, str) and not math.isnan(float(value))
    except ValueError:
        return False

"""Turns what users pass into what the extension reads, or says why it cannot."""

import datetime
import sys
from collections.abc import Hashable, Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias, TypeGuard

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array

Floats: TypeAlias = NDArray[np.float64]

# An array, nested lists, or a frame or column of pandas, polars or Arrow.
Data: TypeAlias = Any

# A frame's column labels as a list, or an array's positions as a range.
Labels: TypeAlias = Sequence[Hashable]

# Every integer below this is a float64.
_EXACT_INTEGER_LIMIT = 2.0**53


def series_as_table(X: Data) -> Data:
    """A series as a frame of one column, or as an array if it has no name. Any other
    input stays as it is."""
    if not nw.dependencies.is_into_series(X):
        return X
    series = nw.from_native(X, series_only=True)
    if series.name in (None, "") and series.dtype.is_numeric():
        return floats_of(series, "X")[:, None]
    return series.to_frame().to_native()


def as_table(X: Data, name: str = "X") -> tuple[Floats, Labels]:
    """The points, one row after another, and the labels of their columns."""
    labels = None
    if isinstance(X, np.ndarray | list | tuple):
        table = as_floats(X, name)
    elif nw.dependencies.is_into_dataframe(X):
        # Column by column, since one type for them all could round integers.
        frame = nw.from_native(X, eager_only=True)
        table, labels = np.empty(frame.shape), list[Hashable](frame.columns)
        for at, column in enumerate(frame.iter_columns()):
            table[:, at] = floats_of(column, f"column {column.name!r} of {name}")
    else:
        table = check_array(X, input_name=name) if issparse(X) else as_floats(X, name)
    if table.ndim != 2 or table.shape[1] == 0:
        check_array(table, input_name=name)  # It raises, in the words that users know.
    return table, labels or range(table.shape[1])


def floats_of(column: Any, name: str) -> Floats:
    """The numbers in a frame's column, with NaN for a null."""
    values = column.to_numpy()
    if values.dtype == object:
        values = np.where(column.is_null().to_numpy(), np.nan, values)
    return as_floats(values, name)


def as_floats(values: Data, name: str) -> Floats:
    """The same numbers as contiguous, aligned float64. Those that are so are not copied."""
    is_list = isinstance(values, list | tuple)
    parts = values if is_list else [values]
    if any(
        np.ma.is_masked(part) for part in parts if isinstance(part, np.ma.MaskedArray)
    ):
        raise ValueError(f"{name} has masked values: drop them or fill them in")
    array = np.asarray(values)
    kind = array.dtype.kind
    _check_types(values if kind == "O" else array, name)
    try:
        floats = np.asarray(array, np.float64, order="C")
    except (ValueError, OverflowError) as error:
        raise ValueError(
            f"{name} must hold numbers: {error}{_place_of_word(array)}"
        ) from None
    if kind in "iuO" or is_list:
        _refuse_rounded_integers(values, floats, name)
    return floats if floats.flags.aligned else floats.copy()


def _place_of_word(array: NDArray[Any]) -> str:
    """Where the first text is that is no number, for a message."""
    for place, value in np.ndenumerate(array):
        try:
            float(value if isinstance(value, str) else 0)
        except ValueError:
            where = ", column ".join(map(str, place))
            return (
                f", at row {where}. A column of words must be categorical"
                if place
                else ""
            )
    return ""


def _check_types(values: Data, name: str) -> None:
    """Refuses what a cast to float would misread, at any depth of lists and objects.

    It takes the values as given, since NumPy may turn times into integers as it joins
    an array of them with one of numbers.
    """
    if isinstance(values, datetime.date | datetime.time | datetime.timedelta):
        raise ValueError(f"{name} holds {values!r}: give numbers, in a unit you choose")  # noqa: TRY004
    if not isinstance(values, list | tuple):
        array = np.asarray(values)
        if array.dtype.kind == "c":
            raise ValueError(f"Complex data not supported: {name} is {array.dtype}")
        if array.dtype.kind in "mMV":
            raise ValueError(
                f"{name} holds {array.dtype}: give numbers, in a unit you choose"
            )
        if array.dtype != object or array.ndim == 0:
            return
        values = array.flat
    for value in values:
        if not isinstance(value, (float, int)):
            _check_types(value, name)


def _refuse_rounded_integers(values: Data, floats: Floats, name: str) -> None:
    if max(-floats.min(initial=0), floats.max(initial=0)) < _EXACT_INTEGER_LIMIT:
        return
    for value in np.asarray(values, object)[np.abs(floats) >= _EXACT_INTEGER_LIMIT]:
        if isinstance(value, Integral) and int(value) != float(value):
            raise ValueError(
                f"{name} has the integer {value}, which float64 would round: subtract "
                "an origin, or convert to float yourself if the rounding does not matter"
            )


def as_vector(values: Data, name: str) -> Floats:
    """One number for each row."""
    vector = as_floats(values, name)
    if vector.ndim != 1:
        raise ValueError(
            f"{name} must have one dimension, not the shape {vector.shape}"
        )
    return vector


def as_number(value: object, name: str) -> float:
    """One real number."""
    if not isinstance(value, float | Real) or isinstance(value, np.timedelta64):
        raise ValueError(f"{name} must be a number, not {value!r}")  # noqa: TRY004
    return float(value)


def as_bool(value: object, name: str) -> bool:
    """True or False, and nothing else that has a truth value."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")  # noqa: TRY004
    return bool(value)


def is_whole(value: object) -> TypeGuard[Integral]:
    """Whether this is an integer. NumPy counts its durations as such, in any unit."""
    return isinstance(value, Integral) and not isinstance(value, np.timedelta64)


def as_count(value: object, name: str) -> int:
    """One whole number that is not negative."""
    if not (is_whole(value) and 0 <= int(value) <= sys.maxsize):
        raise ValueError(f"{name} must be a whole number from 0 up, not {value!r}")
    return int(value)

"""A Dask array or frame as a list of partitions of whole rows."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias

import dask
import dask.array as da
import numpy as np

from .._arrays import Data, Floats, Labels, as_table
from .._base import name_column

# Dask's `Delayed`: a value that a task will make.
Task: TypeAlias = Any

# Merging this many results at a time keeps a worker's memory low, for a third more tasks.
_FAN_IN = 4

# Matches the keys of Dask's shuffles that leave rows in the order that they arrived.
_SHUFFLE = re.compile("diskshuffle|p2pshuffle|hashjoinp2p")


class Partition(NamedTuple):
    """Some whole rows, and where they are."""

    rows: Task
    # NaN if it is not known.
    length: float
    place: str


def delayed(function: Callable[..., object], *arguments: object) -> Task:
    """A task that calls the function, once the tasks among its arguments are done."""
    return dask.delayed(function)(*arguments)


def shared(value: object) -> Task:
    """A value that the graph holds once, and so reaches each worker once."""
    return dask.delayed(value, traverse=False)


def split(X: Data, name: str, *, fuse: bool = True) -> list[Partition]:
    """The partitions. With `fuse=False`, they share tasks with other collections."""
    if isinstance(X, da.Array):
        if X.ndim == 2 and X.numblocks[1] > 1:
            # Whole rows make chunks that many times larger, unless they are also shorter.
            X = X.rechunk({1: -1} if math.isnan(X.shape[0]) else {0: "auto", 1: -1})
        tasks, lengths = X.to_delayed(optimize_graph=fuse).ravel(), X.chunks[0]
    else:
        # Simplifying reads only the columns in use, but then shuffles those on their
        # own. A full optimisation could also join partitions.
        if fuse or not shuffles(X):
            X = X.simplify()
        tasks = X.to_delayed(optimize_graph=False)
        lengths = [math.nan] * len(tasks)

    def place(number: int, start: float) -> str:
        known = "" if math.isnan(start) else f", which starts at row {start}"
        return f"partition {number} of {name}{known}"

    places = map(place, range(len(tasks)), accumulate(lengths, initial=0))
    return list(map(Partition, tasks, lengths, places))


def blank(X: Data) -> Data:
    """An array or frame in memory, with the columns of `X` and no rows."""
    if not dask.is_dask_collection(X):
        raise TypeError(f"X must be a Dask array or frame, not {type(X).__name__}")
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, not {X.ndim} dimension(s)")
    if not isinstance(X, da.Array):
        return X._meta
    if math.isnan(X.shape[1]):
        raise ValueError("X has an unknown number of columns: call compute_chunk_sizes")
    return np.empty((0, X.shape[1]), X.dtype)


def shuffles(collection: Data) -> set[str]:
    """The names of the steps in its graph that leave rows in no fixed order."""
    keys = collection.__dask_graph__()
    names = {str(key[0] if isinstance(key, tuple) else key) for key in keys}
    return set(filter(_SHUFFLE.search, names))


def has_index(rows: Data) -> bool:
    """Whether these are a pandas series or frame."""
    return hasattr(rows, "iloc")


def rows_between(rows: Data, start: int, stop: int) -> Data:
    """Some rows of an array, a series or a frame in memory, by position."""
    return (rows.iloc if has_index(rows) else rows)[start:stop]


def table_of(rows: Data, labels: Labels) -> Floats:
    """A partition's points. A frame's columns go by label, since their order may vary."""
    return as_table(rows[labels] if isinstance(labels, list) else rows)[0]


def merged(merge: Callable[[list[bytes]], bytes], tasks: list[Task]) -> Task:
    """The root of a tree of merges, whose shape depends only on the number of tasks."""
    while len(tasks) > 1:
        groups = (tasks[at : at + _FAN_IN] for at in range(0, len(tasks), _FAN_IN))
        tasks = [delayed(merge, group) for group in groups]
    return tasks[0]


@contextmanager
def within(place: str, rows: Data) -> Iterator[None]:
    """Adds the partition to an error's message, whose row number counts within it."""
    try:
        yield
    except ValueError as error:
        placed = ValueError(f"in {place}: {error}")
        placed.column = getattr(error, "column", None)  # type: ignore[attr-defined]
        name_column(placed, list(getattr(rows, "columns", [])))
        raise placed from error

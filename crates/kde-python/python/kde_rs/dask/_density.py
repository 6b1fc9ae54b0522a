"""The density estimator for a partitioned sample."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import dask
import dask.array as da
import numpy as np
from sklearn.utils.validation import check_is_fitted

from .. import _native
from .._arrays import Data, Floats, Labels, as_table
from .._base import Estimator, Repair
from .._density import around
from .._grid import Grid, lay_out_grid
from .._settings import Bandwidth, Intervals, Settings
from ._answers import joined, mapped
from ._lookup import Lookup
from ._partitions import (
    Partition,
    Task,
    blank,
    delayed,
    shared,
    split,
    table_of,
    within,
)
from ._sample import Sample


class KernelDensity(Estimator[_native.Density]):
    """A kernel density estimate of a Dask array or frame, which is never held whole.

    Its densities have the error bound of `kde_rs.KernelDensity`. Each call reads the
    partitions again, so they must come out the same every time.

    Parameters
    ----------
    bandwidth : str, float, array-like or dict, default="auto"
        A rule chooses one bandwidth for all the partitions, from a seeded subsample
        and the effective size of the whole sample.
    kernel, rtol, bounds, periods
        As in `kde_rs.KernelDensity`.
    adaptive : bool, default=False
        Anything else is an error: a row's factor depends on all the other partitions.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, after a fit to a frame whose names are all text.

    Examples
    --------
    >>> import dask.array as da
    >>> X = da.from_array([[0.0], [1.0], [2.0]], chunks=2)
    >>> KernelDensity(bandwidth=1.0).fit(X).score_samples([[50.0]]).round(2).tolist()
    [-1154.02]
    """

    # `_model` only carries the settings and the bandwidth. Its rows are placeholders.
    _sample: Sample

    def __init__(
        self,
        *,
        bandwidth: Bandwidth = "auto",
        kernel: str = "gaussian",
        rtol: float = 1e-6,
        bounds: Intervals = None,
        periods: Intervals = None,
        adaptive: bool = False,
    ) -> None:
        super().__init__(bandwidth, kernel, rtol, bounds, periods, adaptive)

    def fit(self, X: Data, y: object = None, sample_weight: Data = None) -> Self:
        """Chooses the bandwidth in one pass over `X`, or in none if it is given.

        `sample_weight` is the label of a column of `X`, which is then left out of the
        density; or an array or a series, of Dask or in memory, in the order of `X`. If
        both have an index, it must be the same. `y` is ignored.
        """
        if self.adaptive is not False:
            raise ValueError(
                "an adaptive estimate cannot be merged from partitions, since a row's "
                "factor depends on all of them: use one bandwidth, or fit in memory"
            )
        sample = Sample(X, sample_weight, self._settings)
        # One made-up row checks the settings, before any pass.
        row = _row_within(sample.settings, len(sample.labels))
        if isinstance(sample.settings.bandwidth, str):
            _native.survey(row, None, sample.settings, 0)
            model = sample.findings.sketch
        else:
            model = _native.Density.fit(row, None, sample.settings)
        self._sample = sample
        return self._adopt(model, sample.labels)

    @property
    def bandwidth_(self) -> float | Floats:
        """The bandwidth in use, as `bandwidth` takes it."""
        return around(self._fitted, self._labels).bandwidth_

    @property
    def repairs_(self) -> list[Repair]:
        """What the bandwidth's rule had to repair, such as a constant column."""
        return self._repairs(self._fitted.repairs())

    @property
    def effective_size_(self) -> float:
        """`sum(w)**2 / sum(w**2)`, if a rule chose the bandwidth."""
        # A notebook reads every attribute to display an estimator, so none makes a pass.
        if not isinstance(self._fitted_sample.settings.bandwidth, str):
            raise AttributeError("a fit with a given bandwidth finds no effective size")  # noqa: TRY004
        return self._sample.findings.effective_size

    def score_samples(self, X: Data) -> Data:
        """The log density at each row.

        Rows in memory give a NumPy array. A Dask array gives a Dask array, and a Dask
        frame a series with its index. Those are not yet computed, and have a task for
        each pair of their partitions and the sample's. A frame's rows and densities
        must fit in one worker's memory.
        """
        return self._at(X, in_logs=True)

    def density(self, X: Data) -> Data:
        """The density at each row, as `score_samples` gives its log."""
        return self._at(X, in_logs=False)

    def score(self, X: Data, y: object = None) -> float:
        """The total log density of the rows. `y` is ignored."""
        if not dask.is_dask_collection(X):
            return float(self.score_samples(X).sum())
        _, logs = self._tasks(X, in_logs=True)
        return float(sum(dask.compute(*(delayed(np.sum, part) for part in logs))))

    def grid(
        self, size: int | Sequence[int] | Mapping[Any, int], limits: Intervals = None
    ) -> Grid:
        """The axes of a regular grid, and the density at its nodes, in memory.

        The arguments and the error bound are those of `kde_rs.KernelDensity.grid`. With
        a given bandwidth, a limit left open takes one more pass, the first time.
        """
        sample = self._fitted_sample

        def covering(sizes: list[int]) -> list[tuple[float, float]]:
            self._model.default_limits(sizes)  # Checks the sizes, before any pass.
            return sample.findings.sketch.default_limits(sizes)

        axes = lay_out_grid(size, limits, self._labels, covering)
        nodes = _native.grid_nodes(axes)
        values = sample.on(self._chosen_settings(), axes).compute()
        return Grid(nodes, values.reshape([len(axis) for axis in nodes]))

    @property
    def _fitted_sample(self) -> Sample:
        check_is_fitted(self, "_sample")
        return self._sample

    def _chosen_settings(self) -> Settings:
        return self._fitted_sample.settings._replace(bandwidth=self.bandwidth_)

    def _at(self, X: Data, in_logs: bool) -> Data:
        none = np.empty(0)
        if not dask.is_dask_collection(X):
            queries = _checked(self._queries(X))
            task = self._sample.at(self._chosen_settings(), shared(queries), in_logs)
            return task.compute() if len(queries) else none
        tables, densities = self._tasks(X, in_logs)
        if isinstance(X, da.Array):
            return joined(densities, [table.length for table in tables], none)
        rows = [table.rows for table in tables]
        return mapped(delayed(Lookup, rows, densities, list(X.columns)), X, none)

    def _tasks(self, X: Data, in_logs: bool) -> tuple[list[Partition], list[Task]]:
        """Each partition of the queries as a checked table, and the densities there."""
        self._queries(blank(X))
        labels, settings = as_table(blank(X))[1], self._chosen_settings()
        tables = [
            part._replace(rows=delayed(_read_queries, part.rows, labels, part.place))
            for part in split(X, "the queries")
        ]
        return tables, [self._sample.at(settings, at.rows, in_logs) for at in tables]


def _row_within(settings: Settings, width: int) -> Floats:
    row = np.zeros((1, width))
    for column, low, high, _ in settings.supports:
        row[0, column] = np.nan_to_num(np.clip(0.0, low, high))
    return row


def _read_queries(rows: Data, labels: Labels, place: str) -> Floats:
    with within(place, rows):
        return _checked(table_of(rows, labels))


def _checked(queries: Floats) -> Floats:
    """Refuses a bad query here, where it cannot be taken for a bad row of the sample."""
    _native.check_finite(queries)
    return queries

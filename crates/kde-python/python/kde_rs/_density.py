"""The density estimator."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from . import _plot
from ._arrays import Data, Floats, Labels, as_bool, as_count, as_floats, as_number
from ._base import Estimator, Repair
from ._categories import Categories, Columns, decode, number_of_seen, some_categories
from ._grid import Grid, PlaceGrid, lay_out_grid
from ._native import Density, is_plain
from ._regions import Regions, as_regions
from ._settings import (
    Bandwidth,
    Geographic,
    Intervals,
    Place,
    Settings,
    by_position,
    one_or_many,
    position,
)

# scikit-learn's names for the Euclidean distance, the last two with their default p.
_EUCLIDEAN = ("euclidean", "l2", "minkowski", "p")


class Modes(NamedTuple):
    """Local maxima of a density, with one row or value for each."""

    points: Floats
    densities: Floats
    log_densities: Floats


class KernelDensity(Estimator[Density]):
    """A kernel density estimate. It stands in for `sklearn.neighbors.KernelDensity`.

    By default it chooses a scale for each column and local shapes for its kernels, which
    `choice_` describes. A `bandwidth`, another `kernel` or `adaptive` widths give the
    textbook estimate, with one bandwidth in the data's own scale.

    At any point, however far out in the tail, the density is within the relative `rtol`
    of the exact sum. Where a parameter takes a dict by column, a key is a frame's label
    or a position from 0.

    NaN and a null are missing values, or gaps. A query gets the marginal density of the
    columns that it has, and a training row's gaps are imputed from nearby rows.

    Parameters
    ----------
    bandwidth : str, float, array-like or dict, default=None
        In the data's units, the Gaussian's standard deviation or a compact kernel's
        radius: one number, one for each column, or a positive definite matrix in
        squared units. Or a rule that chooses it: "auto", "scott", "silverman",
        "sheather-jones", "least-squares" or "likelihood". The last two may end in a
        shape: ":scalar", ":scaled", ":per-axis" or ":covariance". With another kernel or
        adaptive widths, None means "auto".
    kernel : str, default="gaussian"
        "gaussian", "tophat" or "uniform", "linear" or "triangular", "epanechnikov",
        "biweight", "triweight", "cosine", "exponential" or "cauchy".
    rtol : float, default=1e-6
        The relative error allowed in each density, up to 0.1. The least is 1e-12,
        and anything smaller means that.
    bounds : pair, list of pairs or dict of pairs, default=None
        The `(low, high)` that values lie within: for all columns, for each, or by
        column. An end may be None. Kernels are mirrored there, so no mass is lost.
    periods : pair, list of pairs or dict of pairs, default=None
        The `(start, end)` of columns that wrap around, such as `(0, 360)`.
    adaptive : bool or array-like of shape (n_samples,), default=False
        Whether to widen the kernels of rows in sparse places, by Abramson's rule; or
        each row's multiple of the bandwidth.
    categorical : list of labels or positions, default=None
        Columns whose values are categories. A frame's text, boolean and category
        columns are so without being named. `bandwidth` is for the other columns.
    geographic : pair of labels or positions, default=None
        The columns of a longitude and a latitude, in degrees. They count as a place on
        the Earth, with one bandwidth in km, and densities are per km^2. The estimate is
        then the textbook one.
    chain : bool, default=False
        Whether the rows are a Markov chain in order, or several end to end. It cannot
        be combined with a bandwidth rule, which takes them as independent.
    metric : str, default="euclidean"
        Or "haversine", for two columns of a latitude and a longitude in radians. The
        bandwidth is then in radians too. Any other distance is an error.
    metric_params : dict, default=None
        Anything but `{"p": 2}` is an error.
    algorithm, atol, breadth_first, leaf_size
        scikit-learn's settings for speed, which have no effect here.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, after a fit to a frame whose names are all text.

    Examples
    --------
    >>> kde = KernelDensity(bandwidth=1.0).fit([[0.0], [1.0], [3.0]])
    >>> kde.density([[1.0]]).round(4).tolist()
    [0.2316]
    >>> (x,), values = kde.grid(100)
    >>> x.shape, values.shape
    ((100,), (100,))
    """

    chain: bool = False  # For the pickles that lack it.

    def __init__(
        self,
        *,
        bandwidth: Bandwidth | None = None,
        kernel: str = "gaussian",
        rtol: float = 1e-6,
        bounds: Intervals = None,
        periods: Intervals = None,
        adaptive: bool | ArrayLike = False,
        categorical: Columns = None,
        geographic: Geographic = None,
        chain: bool = False,
        metric: str = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        algorithm: str = "auto",
        atol: float = 0,
        breadth_first: bool = True,
        leaf_size: int = 40,
    ) -> None:
        self.categorical = categorical
        self.geographic = geographic
        super().__init__(bandwidth, kernel, rtol, bounds, periods, adaptive)
        self.chain = chain
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.atol = atol
        self.breadth_first = breadth_first
        self.leaf_size = leaf_size

    def fit(self, X: Data, y: object = None, sample_weight: Data = None) -> Self:
        """Copies the rows of `X`, and chooses the estimate. `y` is ignored.

        Weights are relative, and a row of weight 0 has no effect. At a given bandwidth,
        a weight of 2 equals a repeated row, but a rule may choose different bandwidths
        for the two.
        """
        is_chain = as_bool(self.chain, "chain")
        return self._fit(
            X,
            sample_weight,
            lambda on: Density.fit(on.rows, on.weights, on.settings, is_chain),
        )

    def _bandwidth(self, labels: Labels) -> str | float | Floats | None:
        return None if self.bandwidth is None else super()._bandwidth(labels)

    def _settings(self, labels: Labels, categorical: Sequence[int] = ()) -> Settings:
        if self.metric == "haversine" and not self.metric_params:
            if len(labels) != 2 or self.geographic is not None:
                raise ValueError(
                    "metric='haversine' takes two columns, a latitude and a longitude in "
                    "radians. For degrees or more columns, give geographic instead"
                )
            place = Place(longitude=1, latitude=0, is_on_earth=False)
            return super()._settings(labels, categorical)._replace(place=place)
        has_default_params = self.metric_params in (None, {}, {"p": 2})
        if self.metric not in _EUCLIDEAN or not has_default_params:
            raise ValueError(
                f"metric={self.metric!r} with metric_params={self.metric_params!r} is "
                "not the Euclidean distance. To stretch that, give a bandwidth for each "
                "column or a matrix; for angles, give periods; for places, geographic"
            )
        return super()._settings(labels, categorical)

    @property
    def choice_(self) -> str:
        """What the estimate is made of, with a line for each of up to three members."""
        model = self._fitted
        return "\n".join(
            model.describe([f"column {label!r}" for label in self._labels])
        )

    @property
    def bandwidth_(self) -> float | Floats:
        """The textbook estimate's bandwidth, as `bandwidth` takes it.

        By default that is the best single bandwidth, which the estimate need not use.
        It is a float if it is the same for every column, else one number for each, or
        a matrix in squared units.
        """
        matrix = self._fitted.matrix()
        return simplest(self._fitted.widths()) if matrix is None else matrix

    @property
    def smoothing_(self) -> dict[Hashable, float]:
        """For each categorical column, the part of a row's weight that is spread over
        all categories. At 1, the column is independent of the others."""
        return {self._labels[at]: part for at, part in self._fitted.smoothings()}

    @property
    def factors_(self) -> Floats | None:
        """Each row's multiple of the bandwidth, if the estimate is adaptive."""
        return self._fitted.factors()

    @property
    def repairs_(self) -> list[Repair]:
        """What the bandwidth's rule had to repair, such as a constant column."""
        return self._repairs(self._fitted.repairs())

    @property
    def effective_size_(self) -> float:
        """Kish's effective sample size, `sum(w)**2 / sum(w**2)`.

        It takes no account of a chain's autocorrelation.
        """
        return self._fitted.effective_size()

    def score_samples(self, X: Data) -> Floats:
        """The log density at each row. It is -inf beyond a compact kernel or a bound."""
        if is_plain(X, self._plain_width):  # Saves two calls on one-row queries.
            return self._model.log_density(X)
        return self._at_each(X, self._fitted.log_density)

    def score(self, X: Data, y: object = None) -> float:
        """The total log density of the rows. `y` is ignored."""
        return float(self.score_samples(X).sum())

    def density(self, X: Data) -> Floats:
        """The density at each row. Far out it underflows, where its log does not."""
        return self._at_each(X, self._fitted.density)

    def log_density_reaches(self, X: Data, log_level: float) -> NDArray[np.bool_]:
        """`score_samples(X) >= log_level`, with each sum stopped once that is settled."""
        model, level = self._fitted, as_number(log_level, "log_level")
        return self._at_each(X, lambda rows: model.log_density_reaches(rows, level))

    def plan(self, X: Data) -> str:
        """The name of the algorithm that would evaluate these rows."""
        return self._fitted.plan(self._queries(X))

    def leave_one_out_log_density(self) -> Floats:
        """At each training row, the log density of the estimate from all other rows.

        The bandwidth stays as it is, and so do the default estimate's scales and groups.
        """
        return self._fitted.leave_one_out_log_density()

    def grid(
        self, size: int | Sequence[int] | Mapping[Any, int], limits: Intervals = None
    ) -> Grid:
        """The axes of a regular grid, and the density at its nodes.

        Each value is within `rtol * max(itself, 1e-6 * the largest)` of the exact one.

        Parameters
        ----------
        size : int, list of int or dict of int
            The number of nodes on every axis, or on each.
        limits : pair, list of pairs or dict of pairs, default=None
            The first and last node: for all columns, for each, or by column. Where
            one is missing or None, the grid covers the rows and their kernels. The
            default estimate leaves out a tail that is too long for the nodes to resolve
            the peak, and the result's `mass` tells how much is inside.

        Returns
        -------
        axes : list of ndarray
            The nodes along each column.
        values : ndarray
            One dimension for each column, in their order. So matplotlib takes
            `contour(*axes, values.T)`.
        """
        model = self._fitted
        layout = lay_out_grid(size, limits, self._labels, model.default_limits)
        axes, values = model.density_on(layout)
        values = values.reshape([len(axis) for axis in axes])
        if (place := place_of(model)) is None:
            return Grid(axes, values)
        grid, latitudes = PlaceGrid(axes, values), np.ix_(*axes)[place.latitude]
        grid.cell_areas = model.unit_areas(latitudes.ravel()).reshape(latitudes.shape)
        return grid

    def regions(self, masses: Data) -> Regions:
        """For each probability, the highest-density region that holds it, with its area.

        The result has a `__geo_interface__`, so `geopandas.GeoDataFrame.from_features`
        reads it. It needs the textbook estimate of two columns, so fit with
        `geographic` or a `bandwidth`.
        """
        masses, place = as_floats(masses, "masses").ravel(), place_of(self._fitted)
        found = self._model.regions(masses)
        return as_regions(
            "mass", masses.tolist(), found, bool(place and place.is_on_earth)
        )

    def plot(
        self,
        ax: Any = None,
        *,
        masses: Data = (0.25, 0.5, 0.75, 0.9, 0.99),
        limits: Intervals = None,
        **style: Any,
    ) -> Any:
        """Draws the density with matplotlib, and returns the axes.

        One column gives a curve. Two give the contours that enclose these `masses`, each
        labelled by its mass. `ax` is by default the current axes, and `limits` are as for
        `grid`. Other keywords, such as `color`, go to matplotlib's `plot` or `contour`.
        """
        self._check_fitted()
        if self._categories or self.n_features_in_ not in _plot.NODES:
            raise ValueError(
                "plot draws one or two numeric columns: choose them with marginal or "
                "conditional"
            )
        grid = self.grid(_plot.NODES[self.n_features_in_], limits)
        ax = _plot.current_axes() if ax is None else ax
        if self.n_features_in_ == 1:
            _plot.draw_curve(ax, grid, self._labels, style)
        else:
            masses, levels = as_floats(masses, "masses").ravel(), self.levels_holding
            labels, place = self._labels, place_of(self._model)
            if place and place.latitude == 0:
                grid, labels = Grid(grid.axes[::-1], grid.values.T), labels[::-1]
            _plot.draw_contours(ax, grid, labels, masses, levels, style)
            if place:
                areas = self._model.unit_areas(np.array([0, grid.axes[1].mean()]))
                ax.set_aspect(areas[0] / areas[1])
        return ax

    def sample(
        self,
        n_samples: int = 1,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
    ) -> NDArray[Any]:
        """Draws new rows from the estimate, with any kernel.

        The default estimate keeps a constant column constant, draws whole numbers in a
        column that had only those, and no negative values in one that had none. With
        categorical columns, the result is an array of objects that holds their values.
        `random_state` is a seed or a generator. None draws on NumPy's global one.
        """
        is_generator = isinstance(random_state, np.random.Generator)
        source: Any = random_state if is_generator else check_random_state(random_state)
        seed = int.from_bytes(source.bytes(8))
        drawn = self._fitted.sample(as_count(n_samples, "n_samples"), seed)
        return decode(drawn, self._categories)

    def cdf(self, x: Data) -> Floats:
        """`P(X <= x)` for an estimate of one column, at a number or at each of many."""
        return _of_each(self._fitted.cdf, x, "x")

    def survival(self, x: Data) -> Floats:
        """`P(X > x)` for one column, accurate far into the upper tail."""
        return _of_each(self._fitted.survival, x, "x")

    def quantiles(self, probabilities: Data) -> Floats:
        """For one column, the least value at which the `cdf` reaches each probability."""
        return _of_each(self._fitted.quantiles, probabilities, "probabilities")

    def probability(self, low: float, high: float) -> float:
        """`P(low < X <= high)` for one column, however narrow or far out that is.

        On a period, it is that of the arc that runs forward from `low` to `high`.
        """
        return self._fitted.probability(as_number(low, "low"), as_number(high, "high"))

    def levels_holding(self, probabilities: Data) -> Floats:
        """For each probability, the level whose region `{density >= level}` holds it.

        It comes from a numerical integral, good to about 1e-3 in the probability.
        """
        return np.exp(self.log_levels_holding(probabilities))

    def log_levels_holding(self, probabilities: Data) -> Floats:
        """The logs of `levels_holding`, which are finite in any units."""
        return _of_each(self._fitted.log_levels_holding, probabilities, "probabilities")

    def intervals_holding(self, probability: float) -> list[tuple[float, float]]:
        """For one column, the `(low, high)` of each interval in the highest-density
        region that holds the probability. With one peak, there is one interval."""
        return self._fitted.intervals_holding(as_number(probability, "probability"))

    def gradient(self, X: Data) -> Floats:
        """The gradient of the density at each row, in the shape of `X`.

        The tophat, linear and exponential kernels have none.
        """
        return self._fitted.gradient(self._queries(X))

    def log_density_gradient(self, X: Data) -> Floats:
        """The gradient of the log density at each row. It is finite far out in a tail."""
        return self._fitted.log_density_gradient(self._queries(X))

    def modes(self) -> Modes:
        """The local maxima that the rows climb to, highest first."""
        return Modes(*self._fitted.modes())

    def climb(self, X: Data) -> Modes:
        """For each row, the local maximum that an ascent of the density reaches."""
        return Modes(*self._fitted.climb(self._queries(X)))

    def marginal(self, columns: Hashable | Iterable[Hashable]) -> "KernelDensity":
        """The estimate of one or more columns, with the others integrated out.

        It needs the Gaussian kernel, and keeps those columns' part of the bandwidth.
        """
        model = self._fitted
        chosen = one_or_many(columns)
        kept = [position(column, self._labels, "marginal") for column in chosen]
        return self._around(model.marginal(kept), kept)

    def conditional(self, given: Mapping[Any, Any]) -> "KernelDensity":
        """The estimate of the other columns, given a dict of values by column.

        Unless only categories are given, it needs the Gaussian kernel.
        """
        model, fixed = self._fitted, by_position(given, self._labels, "conditional")
        values = [
            (at, number_of_seen(value, self._categories[at]))
            if at in self._categories
            else (at, as_number(value, "a given value"))
            for at, value in fixed.items()
        ]
        kept = [at for at in range(len(self._labels)) if at not in fixed]
        return self._around(model.conditional(values), kept)

    def _around(self, model: Density, kept: Sequence[int]) -> "KernelDensity":
        categories = some_categories(self._categories, kept)
        kde = around(model, some_labels(self._labels, kept), categories)
        kde.chain = self.chain
        return kde


def around(
    model: Density, labels: Labels, categories: Categories | None = None
) -> KernelDensity:
    """A fitted estimator of a model, with the parameters that would fit it again."""
    kde = KernelDensity(kernel=model.kernel(), rtol=model.tolerance())
    if categories:
        kde._categories, kde.categorical = categories, [labels[at] for at in categories]
    kde._adopt(model, labels)
    supports, factors = model.supports(), model.factors()
    bounds, periods = (
        {
            labels[at]: (low, high)
            for at, low, high, wraps in supports
            if wraps == wanted
        }
        for wanted in (False, True)
    )
    kde.bandwidth, kde.bounds, kde.periods = (
        kde.bandwidth_ if model.is_textbook() else None,
        bounds or None,
        periods or None,
    )
    if place := place_of(model):
        if place.is_on_earth:
            kde.geographic = (labels[place.longitude], labels[place.latitude])
        else:
            kde.metric = "haversine"
    kde.adaptive = False if factors is None else factors
    return kde


def place_of(model: Density) -> Place | None:
    """The model's longitude and latitude, if it has them."""
    place = model.place()
    return None if place is None else Place(*place)


def some_labels(labels: Labels, kept: Sequence[int]) -> Labels:
    """The labels of a model of these columns. An array's columns count from 0 again."""
    return (
        range(len(kept)) if isinstance(labels, range) else [labels[at] for at in kept]
    )


def coordinate_labels(labels: Labels, columns: list[int]) -> Labels:
    """Labels for coordinates that come from these columns. Several from one are numbered."""
    if isinstance(labels, range):
        return range(len(columns))
    return [
        labels[column]
        if columns.count(column) == 1
        else f"{labels[column]}[{at - columns.index(column)}]"
        for at, column in enumerate(columns)
    ]


def simplest(widths: Floats) -> float | Floats:
    """One number, if the widths are all the same."""
    return float(widths[0]) if len(set(widths)) == 1 else widths


def _of_each(function: Callable[[Floats], Floats], values: Data, name: str) -> Floats:
    """The function of each value, in their shape. A table of one column gives a vector."""
    array = as_floats(values, name)
    results = function(array.ravel())
    return results if array.shape[1:] == (1,) else results.reshape(array.shape)[()]

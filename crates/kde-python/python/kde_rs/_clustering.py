"""The clustering."""

from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClusterMixin

from ._arrays import Data, Floats, Labels, as_count, as_number
from ._categories import Columns, decode
from ._density import KernelDensity, around, coordinate_labels
from ._native import Clustering
from ._one_density import OfOneDensity
from ._regions import Regions, as_regions
from ._settings import Bandwidth, Geographic, Intervals


class Cluster(NamedTuple):
    """One cluster, from `LevelSetClustering.clusters`."""

    mode: NDArray[Any]
    """Where it is densest. A categorical column that plays no part has None."""
    density: float
    """The density at the mode."""
    prominence: float
    """That density, less the one at which its peak joins a higher peak."""
    mass: float
    """Its probability under the estimate, with a standard error of at most 0.002."""
    share: float
    """The fraction of the sample's weight that its rows have."""
    peak: int
    """Its peak's index in the tree."""
    p_value: float
    """The chance that sampling noise alone gives so clear a peak; 0 for the highest."""


class Peak(NamedTuple):
    """A peak of the density, and the branch that it heads in `LevelSetClustering.tree`."""

    mode: NDArray[Any]
    """Where it is."""
    log_density: float
    """The log density there."""
    log_saddle_density: float
    """The log density at which it joins its parent, or -inf."""
    parent: int | None
    """The index of the highest peak of the component that it joins, if it joins one."""
    share: float
    """The fraction of the weight whose rows climb to it or to its descendants."""
    cluster: int
    """The cluster that it is in, or -1."""


class Contour(NamedTuple):
    """The outline of a cluster, or of a piece that the ends of a period cut from it."""

    cluster: int
    level: float
    """The density along it."""
    exterior: Floats
    """A point in each row: an interval's two ends, or a closed, anticlockwise ring."""
    holes: list[Floats]
    """Closed, clockwise rings."""


class LevelSetClustering(ClusterMixin, OfOneDensity[Clustering]):  # type: ignore[misc]
    """Clusters of any shape, as the peaks of a density. Noise has the label -1.

    Give at most one of `n_clusters`, `level` and `mass`. With none, the clusters are
    the peaks that stand out from sampling noise. The columns need no scaling.

    Parameters
    ----------
    n_clusters : int, default=None
        Keeps this many of the most prominent peaks. Rows join the one they climb to.
    level : float, default=None
        Makes the clusters the connected parts of `{density >= level}`.
    mass : float, default=None
        The same, at the level whose region holds this probability.
    bandwidth : str, float, array-like or dict, default="auto"
        As in `KernelDensity`. A smaller one finds finer clusters. "auto" searches for
        one that shows the clusters, unless a level or a mass is given.
    kernel, rtol, bounds, periods, adaptive, categorical, geographic
        As in `KernelDensity`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster. They are numbered from 0, in order of decreasing weight.
    n_features_in_, feature_names_in_
        As in `KernelDensity`.

    Examples
    --------
    >>> X = [[9.0], [0.0], [0.4], [0.9], [9.3], [30.0]]
    >>> LevelSetClustering(level=0.1, bandwidth=1.0).fit_predict(X).tolist()
    [1, 0, 0, 0, 1, -1]
    """

    labels_: NDArray[np.int64]

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        level: float | None = None,
        mass: float | None = None,
        bandwidth: Bandwidth = "auto",
        kernel: str = "gaussian",
        rtol: float = 1e-6,
        bounds: Intervals = None,
        periods: Intervals = None,
        adaptive: bool | ArrayLike = False,
        categorical: Columns = None,
        geographic: Geographic = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.level = level
        self.mass = mass
        self.categorical = categorical
        self.geographic = geographic
        super().__init__(bandwidth, kernel, rtol, bounds, periods, adaptive)

    def fit(self, X: Data, y: object = None, sample_weight: Data = None) -> Self:
        """Fits the density and finds its clusters. `y` is ignored.

        Weights are relative. A row of weight 0 gets a label, and has no other effect.
        """
        cuts = self._cuts()
        return self._fit(
            X,
            sample_weight,
            lambda on: Clustering.fit(on.rows, on.weights, on.settings, cuts),
        )

    def _cuts(self) -> tuple[int | None, float | None, float | None]:
        return (
            None
            if self.n_clusters is None
            else as_count(self.n_clusters, "n_clusters"),
            None if self.level is None else as_number(self.level, "level"),
            None if self.mass is None else as_number(self.mass, "mass"),
        )

    def _adopt(self, model: Clustering, labels: Labels) -> Self:
        self.labels_ = model.labels()
        return super()._adopt(model, labels)

    def with_cut(
        self,
        n_clusters: int | None = None,
        *,
        level: float | None = None,
        mass: float | None = None,
    ) -> Self:
        """A fitted copy that cuts the same tree elsewhere, far faster than a new fit.

        The bandwidth stays as it is, where a new fit might choose another.
        """
        model, other = self._fitted, copy(self)
        other.set_params(n_clusters=n_clusters, level=level, mass=mass)
        return other._adopt(model.with_cut(other._cuts()), self._labels)

    @property
    def kde_(self) -> KernelDensity:
        """The density, as a fitted estimator. Its columns are the numeric ones, and then
        coordinates of 0 or 1 for the categories. Above 512 columns, they are the table's
        leading principal components."""
        kde, columns = self._fitted.kde(), self._fitted.coordinates()
        if columns is None:
            return around(kde, range(len(kde.widths())))
        return around(kde, coordinate_labels(self._labels, columns))

    @property
    def n_clusters_(self) -> int:
        """The number of clusters. One that lies between rows can hold none of them."""
        return self._fitted.cluster_count()

    @property
    def level_(self) -> float:
        """The density below which a point is noise."""
        return self._fitted.level()

    @property
    def log_level_(self) -> float:
        """The log of `level_`, which is finite in any units."""
        return self._fitted.log_level()

    def predict(self, X: Data) -> NDArray[np.int64]:
        """Each row's cluster, or -1. For the training rows, it is `labels_`."""
        return self._at_each(X, self._fitted.predict)

    def clusters(self) -> list[Cluster]:
        """Each cluster's mode, size and evidence. `pandas.DataFrame` takes the list."""
        return [
            Cluster(decode(one[0], self._categories), *one[1:])
            for one in self._fitted.clusters()
        ]

    def tree(self) -> list[Peak]:
        """The cluster tree, as its peaks from the highest down."""
        return [
            Peak(decode(one[0], self._categories), *one[1:])
            for one in self._fitted.tree()
        ]

    def contours(self) -> list[Contour]:
        """Each cluster's outline, for one or two columns.

        After a cut at a level or a mass, it bounds the cluster. Otherwise it is the
        lowest contour that holds this cluster's peak and no other's.
        """
        return [Contour(*fields) for fields in self._fitted.contours()]

    def regions(self) -> Regions:
        """The same outlines for two columns, with their areas and a `__geo_interface__`."""
        found, is_on_earth = self._fitted.regions(), self.kde_.geographic is not None
        return as_regions("cluster", range(len(found)), found, is_on_earth)

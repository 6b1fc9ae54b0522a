"""The classifier."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from ._arrays import Data, Floats, Labels, as_bool, as_floats, as_number
from ._base import Estimator, Repair, Sample
from ._categories import Columns
from ._density import KernelDensity, around, coordinate_labels, simplest, some_labels
from ._native import Classifier, Density
from ._settings import (
    Bandwidth,
    Geographic,
    Intervals,
    as_bandwidth,
    is_list_of,
    numeric_labels,
)


class Component(NamedTuple):
    """One component of a class's density, which is a mixture of up to three."""

    log_weight: float
    estimates: list[KernelDensity]
    """One joint estimate or, in the naive form, one for each column, to multiply.
    Categories are coded as further columns. Skewed columns may be transformed, and the
    bandwidth is then in the transformed scale."""
    units: list[float] | None
    """What each column was divided by, where its spread is beyond 1e-100 to 1e100."""


class ClassSettings(NamedTuple):
    """What `classifier.rs` reads. A class is its position among the sorted labels."""

    naive: bool
    priors: list[tuple[int, float]] | None
    costs: list[tuple[int, int, float]] | None
    bandwidths: list[tuple[int, str | float | Floats]] | None


class KernelClassifier(ClassifierMixin, Estimator[Classifier]):  # type: ignore[misc]
    """Plug-in Bayes: predicts the class with the greatest prior times density.

    By default, the kernels' shapes and sizes are chosen by the log loss on held-out
    rows, so the columns need no scaling.

    Parameters
    ----------
    priors : array-like of shape (n_classes,) or dict, default=None
        Relative priors, in the labels' sorted order or by label. By default, each
        class's fraction of the total weight.
    costs : array-like of shape (n_classes, n_classes) or dict, default=None
        A matrix in the labels' sorted order, with a row for each true class and a
        column for each predicted one. Or the cost of each `(true, predicted)` pair of
        labels, where a mistake that is not listed costs 1. `predict` gives the class
        of least expected cost; the probabilities do not change.
    class_bandwidths : list or dict, default=None
        A bandwidth or a rule for each class, in the labels' sorted order or by label,
        in place of `bandwidth`.
    naive : bool, default=False
        Whether a class's density is the product of one estimate for each column.
    bandwidth : str, float, array-like or dict, default="auto"
        The one that the classes share, as in `KernelDensity`. "auto" chooses for
        classifying. Any other rule runs in each class, and the results are pooled.
    kernel : str, default=None
        As in `KernelDensity`. None is the Gaussian, or the exponential where that
        does better on held-out rows.
    rtol, bounds, periods, adaptive, categorical, geographic
        As in `KernelDensity`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels. One whose rows all have weight 0 has probability 0, and is
        never predicted.
    n_features_in_, feature_names_in_
        As in `KernelDensity`.

    Notes
    -----
    Inside an ensemble, give `priors`, `costs` and `class_bandwidths` as arrays or lists.
    `VotingClassifier`, `StackingClassifier` and `BaggingClassifier` renumber the labels
    from 0 before this estimator sees them. That keeps their order, but a dict's keys,
    or a frame's labels, may then name other classes.

    Examples
    --------
    >>> fruit = [[150, 7.1], [170, 7.6], [140, 6.9], [60, 4.6], [75, 5.0], [68, 4.7]]
    >>> classifier = KernelClassifier().fit(fruit, ["apple"] * 3 + ["plum"] * 3)
    >>> classifier.predict([[155, 7.0], [70, 5.1]]).tolist()
    ['apple', 'plum']
    """

    classes_: NDArray[Any]

    def __init__(
        self,
        *,
        priors: Mapping[Any, float] | ArrayLike | None = None,
        costs: Mapping[tuple[Any, Any], float] | ArrayLike | None = None,
        class_bandwidths: Sequence[Bandwidth] | Mapping[Any, Bandwidth] | None = None,
        naive: bool = False,
        bandwidth: Bandwidth = "auto",
        kernel: str | None = None,
        rtol: float = 1e-6,
        bounds: Intervals = None,
        periods: Intervals = None,
        adaptive: bool | ArrayLike = False,
        categorical: Columns = None,
        geographic: Geographic = None,
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.class_bandwidths = class_bandwidths
        self.naive = naive
        self.categorical = categorical
        self.geographic = geographic
        super().__init__(bandwidth, kernel, rtol, bounds, periods, adaptive)

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Chooses the bandwidths, and fits each class's density to its rows.

        Weights are relative. They count in the densities, the default priors and the
        choice of bandwidths.
        """
        if np.ma.is_masked(y):
            raise ValueError("y has masked values: drop them or fill them in")
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        classes, positions = np.unique(y, return_inverse=True)

        def fit(on: Sample) -> Classifier:
            numeric = numeric_labels(on.labels, on.categories)
            own = self._class_settings(classes.tolist(), numeric)
            labels = positions.astype(np.int64, copy=False)
            return Classifier.fit(on.rows, on.weights, on.settings, labels, own)

        self._fit(X, sample_weight, fit)
        self.classes_ = classes
        return self

    def _class_settings(self, classes: list[Hashable], labels: Labels) -> ClassSettings:
        positions = {label: at for at, label in enumerate(classes)}
        settings = ClassSettings(as_bool(self.naive, "naive"), None, None, None)
        if self.priors is not None:
            priors = _by_class(self.priors, positions, "priors")
            settings = settings._replace(
                priors=[(at, as_number(prior, "a prior")) for at, prior in priors]
            )
        if self.costs is not None:
            settings = settings._replace(costs=_cells(self.costs, positions))
        if self.class_bandwidths is not None:
            widths = _by_class(self.class_bandwidths, positions, "class_bandwidths")
            settings = settings._replace(
                bandwidths=[(at, as_bandwidth(width, labels)) for at, width in widths]
            )
        return settings

    @property
    def class_prior_(self) -> Floats:
        """Each class's prior. They sum to 1."""
        return self._fitted.priors()

    @property
    def bandwidth_(self) -> float | Floats | None:
        """The bandwidth along each column, if one serves every class and component."""
        widths = self._fitted.widths()
        return None if widths is None else simplest(widths)

    @property
    def choice_(self) -> str:
        """How the bandwidths were chosen, in one line."""
        return self._fitted.choice()

    @property
    def validation_loss_(self) -> float | None:
        """The log loss on the held-out rows that chose the bandwidths, if any did."""
        return self._fitted.validation_loss()

    @property
    def repairs_(self) -> list[Repair]:
        """What had to be repaired to choose the bandwidths, such as a constant column."""
        return self._repairs(self._fitted.repairs())

    @property
    def components_(self) -> list[list[Component]]:
        """The mixture components of each of `classes_`. One of weight 0 has none."""
        return [
            [
                Component(log_weight, self._estimates(models), units)
                for log_weight, models, units in parts
            ]
            for parts in self._fitted.components()
        ]

    def _estimates(self, models: list[Density]) -> list[KernelDensity]:
        labels = coordinate_labels(self._labels, self._model.coordinates())
        if len(models) == 1:
            return [around(models[0], labels)]
        return [
            around(model, some_labels(labels, [at])) for at, model in enumerate(models)
        ]

    def predict(self, X: Data) -> NDArray[Any]:
        """Each row's most probable class or, with `costs`, that of least expected cost.

        Of classes that tie within `rtol`, it is the first.
        """
        positions = self._at_each(X, self._fitted.predict)
        return self.classes_[positions]

    def predict_proba(self, X: Data) -> Floats:
        """The probability of each of `classes_`, in a row for each row."""
        return self._at_each(X, self._fitted.probabilities)

    def predict_log_proba(self, X: Data) -> Floats:
        """The logs of `predict_proba`, which stay finite where that underflows."""
        return self._at_each(X, self._fitted.log_probabilities)

    def class_log_density(self, X: Data) -> Floats:
        """The log density of each of `classes_`, in a row for each row."""
        rows = self._queries(X)
        logs = np.empty((len(rows), len(self.classes_)))
        for at in range(len(self.classes_)):
            logs[:, at] = self._model.log_density(rows, at)
        return logs

    def unreached(self, X: Data) -> NDArray[np.bool_]:
        """Whether no class has any density at each row. Such a row gets the priors."""
        return self._fitted.unreached(self._queries(X))


def _position(label: Hashable, positions: dict[Hashable, int], name: str) -> int:
    if label not in positions:
        raise ValueError(f"{name} names the label {label!r}, which no row has")
    return positions[label]


def _by_class(
    values: Any, positions: dict[Hashable, int], name: str
) -> list[tuple[int, Any]]:
    if hasattr(values, "items"):
        return [
            (_position(label, positions, name), one) for label, one in values.items()
        ]
    if not is_list_of(values, len(positions)):
        raise ValueError(
            f"{name} must be a dict by label, or {len(positions)} values, not {values!r}"
        )
    return list(enumerate(values))


def _cells(costs: Any, positions: dict[Hashable, int]) -> list[tuple[int, int, float]]:
    if hasattr(costs, "stack"):  # A pandas frame, whose labels count and not its order.
        costs = costs.stack()
    if not hasattr(costs, "items"):
        matrix, size = as_floats(costs, "costs"), len(positions)
        if matrix.shape != (size, size):
            raise ValueError(f"costs has the shape {matrix.shape}, for {size} classes")
        return [(at[0], at[1], float(cost)) for at, cost in np.ndenumerate(matrix)]
    cells = []
    for pair, cost in costs.items():
        if not (isinstance(pair, tuple) and len(pair) == 2):
            raise ValueError(f"a key of costs must be (true, predicted), not {pair!r}")
        true, predicted = (_position(label, positions, "costs") for label in pair)
        cells.append((true, predicted, as_number(cost, "a cost")))
    return cells

"""The novelty detector."""

import warnings
from copy import copy
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin

from ._arrays import Data, Floats, as_number, series_as_table
from ._base import Sample, check_columns
from ._categories import Columns, encode
from ._native import Detector
from ._one_density import OfOneDensity
from ._settings import Bandwidth, Geographic, Intervals


class Scores(NamedTuple):
    """What a detector says about each of a batch of rows."""

    log_densities: Floats
    """In the data's units, and in the columns that the row has."""
    p_values: Floats
    """How often a nominal row would score as low."""
    flags: NDArray[np.bool_]
    """True where the row is novel."""
    log_threshold: float
    """The least `score_samples` that is nominal in this batch. With skewed columns or
    gaps, that score is not the log density."""


class NoveltyDetector(OutlierMixin, OfOneDensity[Detector]):  # type: ignore[misc]
    """Flags points of low density, at a chosen false-alarm rate.

    A point's p-value is `(1 + k) / (n + 1)`, where `k` of `n` nominal rows score no
    higher. Those are the training rows, each left out of its own density, or a
    calibration set. The columns need no scaling.

    Parameters
    ----------
    alpha : float, default=0.05
        The fraction of new nominal points to flag. It takes at least `1 / alpha - 1`
        rows, and fewer are an error. But given the default and under 19 training rows,
        `fit` warns, and uses for new points the least rate that those allow.
    threshold : float, default=None
        The least density of a nominal point, in place of `alpha`.
    bandwidth, kernel, rtol, bounds, periods, adaptive, categorical, geographic
        As in `KernelDensity`.

    Attributes
    ----------
    n_features_in_, feature_names_in_
        As in `KernelDensity`.

    Examples
    --------
    >>> readings = 20 + np.sin(np.arange(199)).reshape(-1, 1)
    >>> detector = NoveltyDetector(alpha=0.01).fit(readings)
    >>> detector.predict([[20.8], [23.0]]).tolist()
    [1, -1]
    >>> detector.p_values([[23.0]]).tolist()
    [0.005]
    """

    def __init__(
        self,
        alpha: float = 0.05,
        *,
        threshold: float | None = None,
        bandwidth: Bandwidth = "auto",
        kernel: str = "gaussian",
        rtol: float = 1e-6,
        bounds: Intervals = None,
        periods: Intervals = None,
        adaptive: bool | ArrayLike = False,
        categorical: Columns = None,
        geographic: Geographic = None,
    ) -> None:
        self.alpha = alpha
        self.threshold = threshold
        self.categorical = categorical
        self.geographic = geographic
        super().__init__(bandwidth, kernel, rtol, bounds, periods, adaptive)

    def fit(
        self,
        X: Data,
        y: object = None,
        sample_weight: Data = None,
        X_calibration: Data = None,
    ) -> Self:
        """Fits the density of nominal rows, and sets the threshold. `y` is ignored.

        Weights are relative. `X_calibration` has more nominal rows, drawn as new ones
        will be. P-values are then ranks among those, which makes the rate exact
        whatever the settings, and allows `score_with_fdr`. A `Pipeline` transforms
        them only if it has `transform_input=["X_calibration"]`. A set that lies almost
        wholly outside the training rows, as one in other units does, is an error.
        """
        self._fit_detector(X, sample_weight, X_calibration, may_raise_default=True)
        if self.alpha_ not in (None, self.alpha):
            warnings.warn(
                f"there are too few rows to flag anything at alpha={self.alpha}, so the "
                f"false-alarm rate is {self.alpha_:.3g}: give more rows or a threshold",
                stacklevel=2,
            )
        return self

    def fit_predict(
        self,
        X: Data,
        y: object = None,
        sample_weight: Data = None,
        X_calibration: Data = None,
    ) -> NDArray[np.int64]:
        """Fits, and gives -1 for each outlier among these rows and 1 for the others.

        Each row is scored by its leave-one-out density. In `fit(X).predict(X)`, a row's
        own kernel raises its density, which in many dimensions hides every outlier.
        `X_calibration` is for the new rows that come later, and changes no flag here.
        """
        self._fit_detector(X, sample_weight, X_calibration, may_raise_default=False)
        return _signs(self._model.flag_training_rows())

    def _fit_detector(
        self, X: Data, weights: Data, calibration: Data, may_raise_default: bool
    ) -> None:
        alpha, threshold = as_number(self.alpha, "alpha"), self.threshold
        if threshold is not None:
            threshold = as_number(threshold, "threshold")

        def fit(on: Sample) -> Detector:
            rows = None
            if calibration is not None:
                rows, labels = encode(
                    series_as_table(calibration), on.categories, "X_calibration"
                )
                check_columns(labels, on.labels, "X_calibration")
            return Detector.fit(
                on.rows,
                on.weights,
                on.settings,
                rows,
                alpha,
                threshold,
                may_raise_default,
            )

        self._fit(X, weights, fit)

    def with_alpha(self, alpha: float) -> Self:
        """A fitted copy at another false-alarm rate, with the same density."""
        model, other = self._fitted.with_alpha(as_number(alpha, "alpha")), copy(self)
        other.alpha, other.threshold = alpha, None
        return other._adopt(model, self._labels)

    def with_threshold(self, threshold: float) -> Self:
        """A fitted copy whose nominal points have at least this density."""
        model = self._fitted.with_threshold(as_number(threshold, "threshold"))
        other = copy(self)
        other.threshold = threshold
        return other._adopt(model, self._labels)

    @property
    def alpha_(self) -> float | None:
        """The false-alarm rate in use, or None if the threshold was given."""
        return self._fitted.alpha()

    @property
    def threshold_(self) -> float:
        """`exp(offset_)`: the least density of a nominal point, unless columns are skewed."""
        return self._fitted.threshold()

    @property
    def offset_(self) -> float:
        """The least `score_samples` of a nominal point.

        It is -inf if many nominal rows are beyond a compact kernel's reach. Points of
        density 0 are then flagged by how far out they are.
        """
        return self._fitted.log_threshold()

    def predict(self, X: Data) -> NDArray[np.int64]:
        """-1 for each new row that is novel, and 1 for each that is nominal."""
        return _signs(self._at_each(X, self._fitted.is_novel))

    def score_samples(self, X: Data) -> Floats:
        """Each new row's score. Lower is more novel.

        It is the log density. If columns are skewed, it is the mean of that and the log
        density on a log-like scale. A row with gaps gets the score of a complete row
        that has the same p-value.
        """
        return self._at_each(X, lambda rows: self._fitted.score(rows)[4])

    def decision_function(self, X: Data) -> Floats:
        """`score_samples(X) - offset_`, which is negative for a novel row.

        Where both are -inf, it is -inf for a novel row and 0 for a nominal one.
        """
        return self._at_each(X, self._margins)

    def _margins(self, rows: Floats) -> Floats:
        _, _, flags, offset, logs = self._fitted.score(rows)
        margins: Floats = np.where(flags, -np.inf, 0.0)
        np.subtract(logs, offset, out=margins, where=logs != offset)
        return margins

    def p_values(self, X: Data) -> Floats:
        """For each new row, how often a nominal one would score as low."""
        return self._at_each(X, lambda rows: self._fitted.score(rows)[1])

    def score_rows(self, X: Data) -> Scores:
        """The log density, p-value and flag of each new row, from one evaluation."""
        return Scores(*self._fitted.score(self._queries(X))[:4])

    def score_training_rows(self) -> Scores:
        """The same for each training row, from its leave-one-out density."""
        return Scores(*self._fitted.score_training_rows()[:4])

    def score_with_fdr(self, X: Data, rate: float) -> Scores:
        """Scores a batch so that, on average, at most `rate` of its flags are false.

        This is Benjamini and Hochberg's procedure. It needs a fit with `X_calibration`.
        """
        return Scores(
            *self._fitted.score_with_fdr(self._queries(X), as_number(rate, "rate"))[:4]
        )


def _signs(is_novel: NDArray[np.bool_]) -> NDArray[np.int64]:
    return np.where(is_novel, np.int64(-1), np.int64(1))

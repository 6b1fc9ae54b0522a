"""What the four estimators share: their density's settings, and the check of their input."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any, Generic, NamedTuple, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from ._arrays import Data, Floats, Labels, as_number, as_vector, series_as_table
from ._categories import Categories, Columns, encode, find_categories
from ._checksum import Checksummed
from ._native import is_plain
from ._settings import (
    Bandwidth,
    Geographic,
    Intervals,
    Settings,
    as_adaptive,
    as_bandwidth,
    as_place,
    as_supports,
    numeric_labels,
)

Model = TypeVar("Model")
Result = TypeVar("Result", bound=NDArray[Any])

# Queries are converted to float64 about this many values at a time, which take 32 MB.
_BLOCK_VALUES = 2**22

# A smaller `rtol` is raised to this. scikit-learn's users pass 0 for an exact sum.
_LEAST_TOLERANCE = 1e-12


class Repair(NamedTuple):
    """What was done where a rule gave no usable bandwidth. It prints as a sentence."""

    column: Hashable | None
    """The column's label or position, or None for a repair of the whole bandwidth."""
    description: str

    def __str__(self) -> str:
        subject = "" if self.column is None else f"column {self.column!r} "
        return subject + self.description


class Sample(NamedTuple):
    """The arguments of a model's `fit`, and the columns' labels and categories."""

    rows: Floats
    weights: Floats | None
    settings: Settings
    labels: Labels
    categories: Categories


class Estimator(Checksummed, BaseEstimator, Generic[Model]):  # type: ignore[misc]
    """An estimator around an immutable model of the extension."""

    n_features_in_: int

    # A pickle names the estimator's module and holds these four, so a change to any of
    # them must still read the old pickles.
    _model: Model
    _labels: Labels
    # A float64 array with this many columns needs no further check. It is None before a
    # fit, and after one with feature names, since an array must then get a warning.
    _plain_width: int | None = None
    # These defaults serve the estimators that take no categories, and older pickles.
    _categories: Categories = {}  # noqa: RUF012
    categorical: Columns = None
    geographic: Geographic = None

    def __init__(
        self,
        bandwidth: Bandwidth | None,
        kernel: str | None,
        rtol: float,
        bounds: Intervals,
        periods: Intervals,
        adaptive: bool | ArrayLike,
    ) -> None:
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.rtol = rtol
        self.bounds = bounds
        self.periods = periods
        self.adaptive = adaptive

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = "categorical" in self._get_param_names()
        return tags

    def _settings(self, labels: Labels, categorical: Sequence[int] = ()) -> Settings:
        rtol = as_number(self.rtol, "rtol")
        return Settings(
            None if self.kernel is None else str(self.kernel),
            self._bandwidth(numeric_labels(labels, categorical)),
            _LEAST_TOLERANCE if 0 <= rtol < _LEAST_TOLERANCE else rtol,
            as_supports(self.bounds, self.periods, labels, categorical),
            as_adaptive(self.adaptive),
            categorical,
            as_place(self.geographic, labels),
        )

    def _bandwidth(self, labels: Labels) -> str | float | Floats | None:
        return as_bandwidth(self.bandwidth, labels)

    def _fit(self, X: Data, weights: Data, fit: Callable[[Sample], Model]) -> Self:
        """Fits a model and adopts it. If that fails or is stopped, nothing changes."""
        X = series_as_table(X)
        categories = find_categories(X, self.categorical)
        rows, labels = encode(X, categories)
        if isinstance(weights, Real):
            weights = np.full(len(rows), weights)
        if weights is not None:
            weights = as_vector(weights, "sample_weight")
        settings = self._settings(labels, list(categories))
        sample = Sample(rows, weights, settings, labels, categories)
        try:
            model = fit(sample)
        except ValueError as error:
            _explain(error, sample)
            raise
        self._categories = categories
        return self._adopt(model, labels)

    def _adopt(self, model: Model, labels: Labels) -> Self:
        has_names = _are_names(labels)
        if has_names:
            self.feature_names_in_ = np.array(labels, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self.n_features_in_ = len(labels)
        self._plain_width = None if has_names or self._categories else len(labels)
        self._model, self._labels = model, labels
        return self

    @property
    def _fitted(self) -> Model:
        self._check_fitted()
        return self._model

    def _check_fitted(self) -> None:
        if not hasattr(self, "_model"):  # scikit-learn's own check is slow.
            check_is_fitted(self, "_model")

    def _queries(self, X: Data) -> Floats:
        """The points, if the estimator is fitted and they have its columns."""
        if is_plain(X, self._plain_width):
            return X  # type: ignore[no-any-return]
        self._check_fitted()
        X = series_as_table(X)
        try:
            rows, labels = encode(X, self._categories)
        except ValueError:
            # Columns in another order would put text where numbers belong.
            check_columns(list(getattr(X, "columns", self._labels)), self._labels, "X")
            raise
        if labels != self._labels:
            checked = X if _are_names(labels) else rows
            validate_data(self, checked, reset=False, skip_check_array=True)
            check_columns(labels, self._labels, "X")
        return rows

    def _at_each(self, X: Data, function: Callable[[Floats], Result]) -> Result:
        """The function's results for each point. A large array of another type, such as
        float32, is converted one block at a time."""
        is_large = type(X) is np.ndarray and X.ndim == 2 and X.size > _BLOCK_VALUES
        if is_large and X.dtype != np.float64 and self._plain_width == X.shape[1]:
            blocks = np.array_split(X, min(len(X), -(-X.size // _BLOCK_VALUES)))
            # An error is raised again below, with its row's index among all the rows.
            with suppress(ValueError):
                parts: list[Any] = [function(self._queries(block)) for block in blocks]
                return cast(Result, np.concatenate(parts))
        return function(self._queries(X))

    def _repairs(self, repairs: list[tuple[int | None, str]]) -> list[Repair]:
        return [
            Repair(None if at is None else self._labels[at], description)
            for at, description in repairs
        ]


def _are_names(labels: Labels) -> bool:
    return all(type(label) is str for label in labels)


def check_columns(labels: Labels, fitted: Labels, name: str) -> None:
    """Refuses a frame with other columns. scikit-learn sees only names that are text."""
    if type(labels) is type(fitted) is list and labels != fitted:
        raise ValueError(f"{name} has the columns {labels}, not {fitted} in that order")


def _explain(error: ValueError, sample: Sample) -> None:
    """Adds what the libraries' message cannot know."""
    if len(sample.rows) == 1:  # scikit-learn's tools look for these words.
        error.args = (f"{error} (n_samples=1)",)
    name_column(error, sample.labels)


def name_column(error: ValueError, labels: Labels) -> None:
    """Adds a note with a frame's label for the position in the error's `column`."""
    at = getattr(error, "column", None)
    if isinstance(at, int) and isinstance(labels, list) and at < len(labels):
        error.add_note(f"Column {at} is {labels[at]!r}.")

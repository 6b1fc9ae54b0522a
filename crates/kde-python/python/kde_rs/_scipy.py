"""SciPy's `gaussian_kde`, with its sums over pairs of points done in Rust."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import cholesky
from scipy.linalg.blas import dtrsm
from scipy.stats._kde import gaussian_kde as scipys_kde

from ._native import covariance, normal_sums, whitened

# Data beyond this many bandwidths from 0 are shifted towards it, to keep their digits.
_FAR = 1000

# Up to this dimension, the extension does the linear algebra faster than BLAS.
_NARROW = 10


class gaussian_kde(scipys_kde):  # type: ignore[misc]
    """A faster `scipy.stats.gaussian_kde`, with the same arguments and methods.

    `dataset` has the shape (d, n), with a column for each point. Each density is within
    a relative 1e-6 of the exact sum. It is at full precision in a call with at most 16
    points, or with at most 2**19 pairs of a point and a data point.

    Like SciPy's, each call reads `dataset`, `weights` and `cho_cov` afresh. So it pays to
    ask for many points in one call.

    Examples
    --------
    >>> kde = gaussian_kde([0.0, 1.0, 3.0], bw_method=0.5)
    >>> kde([1.0, 2.0]).round(4).tolist()
    [0.2536, 0.1534]
    """

    # No method calls `super()`: under the patch, an earlier subclass of SciPy's class
    # that calls `gaussian_kde.evaluate(self, ...)` passes an instance that is not ours.
    def evaluate(self, points: ArrayLike) -> NDArray[Any]:
        """The density at each column of `points`."""
        sums = _sums(self, points, self.cho_cov, is_log=False)
        return scipys_kde.evaluate(self, points) if sums is None else sums

    __call__ = evaluate

    def logpdf(self, x: ArrayLike) -> NDArray[Any]:
        """The log density at each column of `x`."""
        logs = _sums(self, x, self.cho_cov, is_log=True)
        return scipys_kde.logpdf(self, x) if logs is None else logs

    def integrate_kde(self, other: scipys_kde) -> Any:
        """The integral of the product of this estimate and another."""
        if other.d == self.d:
            # Two Gaussians convolve to one, whose covariance is the sum of theirs.
            factor = cholesky(self.covariance + other.covariance, lower=True)
            if (sums := _sums(self, other.dataset, factor, is_log=False)) is not None:
                return sums @ other.weights
        return scipys_kde.integrate_kde(self, other)

    def marginal(self, dimensions: ArrayLike) -> Self:
        """The estimate of these dimensions, with the others integrated out."""
        marginal: Self = scipys_kde.marginal(self, dimensions)
        marginal.__class__ = gaussian_kde
        return marginal

    def _compute_covariance(self) -> None:
        # SciPy computes these two only if they are missing.
        if not hasattr(self, "_data_cho_cov") and _is_narrow(self.dataset):
            weights = np.ascontiguousarray(self.weights, np.float64)
            if found := covariance(self.dataset, weights):
                self._data_covariance, self._data_cho_cov = found
        scipys_kde._compute_covariance(self)


def _sums(
    kde: scipys_kde, points: ArrayLike, factor: NDArray[Any], is_log: bool
) -> NDArray[np.float64] | None:
    """The density or its log, under a kernel whose covariance has this Cholesky factor.

    None leaves the call to SciPy, which has its own errors for bad input, and its
    own sums for long doubles.
    """
    points = np.atleast_2d(np.asarray(points))
    if points.shape == (1, kde.d):
        points = points.T
    diagonal, dataset = np.diagonal(factor), np.asarray(kde.dataset)
    if (
        points.shape[:-1] == diagonal.shape == dataset.shape[:-1]
        and np.common_type(kde.covariance, points) is np.float64
        and diagonal.min() > 0
    ):
        weights = np.ascontiguousarray(kde.weights, np.float64)
        origin = _origin(dataset, weights, diagonal)
        rows, queries = (_whitened(x, origin, factor) for x in (dataset, points))
        with suppress(ValueError):
            return normal_sums(rows, weights, queries, np.log(diagonal).sum(), is_log)
    return None


def _origin(
    dataset: NDArray[Any], weights: NDArray[Any], widths: NDArray[Any]
) -> NDArray[np.float64]:
    """The data's median on each axis where they lie far from 0, and otherwise 0."""
    if (np.abs(dataset[:, 0]) > _FAR * widths).any():
        if weights.shape == dataset.shape[1:] and (counted := weights > 0).any():
            dataset = dataset[:, counted]
        median = np.median(dataset, axis=1).astype(np.float64)
        return np.where(np.abs(median) > _FAR * widths, median, 0.0)
    return np.zeros(len(widths))


def _is_narrow(points: Any) -> bool:
    """Whether the extension takes these points, of which there is one in each column."""
    is_plain = type(points) is np.ndarray and points.dtype == np.float64
    return (
        is_plain
        and points.ndim == 2
        and len(points) <= _NARROW
        and points.flags.aligned
    )


def _whitened(points: NDArray[Any], origin: NDArray[Any], factor: NDArray[Any]) -> Any:
    """`factor^-1 (x - origin)` for each column `x`, as the rows of a contiguous array."""
    points = points.astype(np.float64, copy=False)
    if _is_narrow(points) and _is_narrow(factor):
        return whitened(points, origin, factor)
    offsets = np.subtract(points, origin[:, None], order="F")
    return dtrsm(1.0, factor, offsets, lower=1, overwrite_b=1).T

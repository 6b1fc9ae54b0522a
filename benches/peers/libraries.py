"""Each peer, set up to give the same quantity as we do.

A peer's outer function imports, compiles and checks; only what it returns is timed.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from task import Array, Task, Unsuited

Work = Callable[[], Array]
Evaluate = Callable[[Array], Array]
Fit = Callable[[], Evaluate]

TOLERANCE = 1e-6
FINUFFT_EPS = 1e-7
# With upsampling, this many modes take up to 4 GB.
MOST_MODES = 2**25
# A block of pairs that stays in cache, with enough queries for a fast matrix product.
BLOCK_PAIRS = 2**16
BLOCK_QUERIES = 256


def kernel_in(task: Task, **choices: Any) -> Any:
    """The library's own term for the task's kernel."""
    if task.kernel not in choices:
        raise Unsuited
    return choices[task.kernel]


def statsmodels(task: Task) -> Work:
    from statsmodels.nonparametric.kde import kdensityfft

    kernel = kernel_in(task, gaussian="gau")
    (axis,), sample, bandwidth = task.axes, task.sample.ravel(), task.bandwidth
    cut = (sample.min() - axis[0]) / bandwidth
    return lambda: kdensityfft(sample, kernel, bandwidth, gridsize=len(axis), cut=cut)[
        0
    ]


def kdepy(task: Task) -> Work:
    from KDEpy import FFTKDE

    # Its bandwidth is the deviation of the one-dimensional kernel.
    kernel, deviation = kernel_in(
        task, gaussian=("gaussian", 1), epanechnikov=("epa", 5**-0.5)
    )
    bandwidth = task.bandwidth * deviation
    return lambda: FFTKDE(kernel, bandwidth).fit(task.sample).evaluate(task.queries)


def nufft(task: Task, threads: int = 0) -> Work:
    """A type-1 transform, times the Gaussian's spectrum, then a type-2 transform."""
    import finufft

    kernel_in(task, gaussian=None)
    # The Gaussian and its spectrum both fall to eps at this many deviations.
    reach = np.sqrt(-2 * np.log(FINUFFT_EPS))

    def work() -> Array:
        sources, targets, spectra = [], [], []
        for rows, queries in zip(task.sample.T, task.queries.T, strict=True):
            extent = max(rows.max() - queries.min(), queries.max() - rows.min())
            period = extent + reach * task.bandwidth
            frequency = 2 * np.pi / period
            highest = int(reach / (task.bandwidth * frequency)) + 1
            if (2 * highest) ** task.dimension > MOST_MODES:
                raise Unsuited
            waves = np.arange(-highest, highest + 1) * (frequency * task.bandwidth)
            spectra.append(np.exp(-0.5 * waves**2) / period)
            sources.append(rows * frequency)
            targets.append(queries * frequency)
        spectrum = reduce(np.multiply.outer, spectra)
        # One plan serves both ways: type 2 is the adjoint of type 1.
        plan = finufft.Plan(1, spectrum.shape, eps=FINUFFT_EPS, nthreads=threads)
        plan.setpts(*sources)
        modes = plan.execute(task.shares.astype(complex))
        modes *= spectrum
        plan.setpts(*targets)
        return np.asarray(plan.execute_adjoint(modes).real)

    return work


def mlpack(task: Task) -> Fit:
    from mlpack import kde

    # It gets scaled data, since its triangular kernel is ours only at bandwidth 1.
    # It normalises two of its kernels, which `peak` undoes.
    unit_peak = np.exp(task.log_peak + task.dimension * np.log(task.bandwidth))
    kernel, peak = kernel_in(
        task,
        gaussian=("gaussian", unit_peak),
        epanechnikov=("epanechnikov", unit_peak),
        uniform=("spherical", 1),
        triangular=("triangular", 1),
        exponential=("laplacian", 1),
    )
    if task.is_weighted:
        raise Unsuited
    run = partial(kde, kernel=kernel, bandwidth=1.0, rel_error=TOLERANCE)

    def evaluate(model: object, _rows: Array, queries: Array) -> Array:
        """The model points into `_rows` without keeping it alive."""
        output = run(input_model=model, query=queries / task.bandwidth)
        return task.from_sums(output["predictions"] / peak)

    def fit() -> Evaluate:
        rows = task.sample / task.bandwidth
        # Given no query, it would evaluate at every row.
        model = run(reference=rows, query=rows[:2].copy())["output_model"]
        return partial(evaluate, model, rows)

    return fit


def scikit_learn(task: Task) -> Fit:
    from sklearn.neighbors import KernelDensity

    same = {
        name: name for name in ("gaussian", "epanechnikov", "exponential", "cosine")
    }
    kernel = kernel_in(task, uniform="tophat", triangular="linear", **same)
    weights = task.shares if task.is_weighted else None

    def fit() -> Evaluate:
        model = KernelDensity(kernel=kernel, bandwidth=task.bandwidth, rtol=TOLERANCE)
        score: Evaluate = model.fit(task.sample, sample_weight=weights).score_samples
        return score if task.is_log else lambda queries: np.exp(score(queries))

    return fit


def keops(task: Task) -> Fit:
    from pykeops.numpy import LazyTensor

    profile = kernel_in(
        task,
        gaussian=lambda r2: (-0.5 * r2).exp(),
        uniform=lambda r2: (1 - r2).step(),
        triangular=lambda r2: (1 - r2.sqrt()).relu(),
        epanechnikov=lambda r2: (1 - r2).relu(),
        cauchy=lambda r2: (1 + r2).rsqrt() ** (task.dimension + 1),
        biweight=lambda r2: (1 - r2).relu() ** 2,
        triweight=lambda r2: (1 - r2).relu() ** 3,
        cosine=lambda r2: (1 - r2).step() * (np.pi / 2 * r2.sqrt()).cos(),
        exponential=lambda r2: (-r2.sqrt()).exp(),
    )

    def fit() -> Evaluate:
        rows = LazyTensor((task.sample / task.bandwidth)[None])

        def evaluate(queries: Array) -> Array:
            terms = profile(LazyTensor(queries / task.bandwidth, axis=0).sqdist(rows))
            sums = (
                terms @ task.shares
                if task.is_weighted
                else terms.sum(1) / len(task.sample)
            )
            return task.from_sums(sums.ravel())

        return evaluate

    fit()(task.queries[:2])  # compiles the formula
    return fit


def numpy(task: Task) -> Fit:
    """Blocks of -r^2 / 2, each from one matrix product of centred and augmented rows."""

    def inside(block: Array) -> Array:
        return np.maximum(1 + 2 * block, 0)

    def radius(block: Array) -> Array:
        return np.sqrt(np.maximum(-2 * block, 0))

    def cauchy(block: Array) -> Array:
        base = 1 - 2 * block
        whole, has_half = divmod(task.dimension + 1, 2)
        return 1 / (base**whole * np.sqrt(base) if has_half else base**whole)

    profile = kernel_in(
        task,
        gaussian=lambda block: np.exp(block, out=block),
        uniform=lambda block: (block >= -0.5).astype(float),
        triangular=lambda block: np.maximum(1 - radius(block), 0),
        epanechnikov=inside,
        cauchy=cauchy,
        biweight=lambda block: inside(block) ** 2,
        triweight=lambda block: (base := inside(block)) * base * base,
        cosine=lambda block: np.sin(np.pi / 2 * np.maximum(1 - radius(block), 0)),
        exponential=lambda block: np.exp(-radius(block)),
    )
    in_logs = task.is_log and task.kernel in ("gaussian", "exponential")

    def block_sums(block: Array, shares: Array) -> Array:
        if not in_logs:
            return np.asarray(profile(block) @ shares)
        logs = block if task.kernel == "gaussian" else -radius(block)
        largest = logs.max(axis=1)
        logs -= largest[:, None]
        return np.asarray(largest + np.log(np.exp(logs, out=logs) @ shares))

    def fit() -> Evaluate:
        centre = np.median(task.sample[:: len(task.sample) // 100 + 1], axis=0)

        def augmented(points: Array, order: int) -> Array:
            scaled = (points - centre) / task.bandwidth
            extra = [-0.5 * np.einsum("ij,ij->i", scaled, scaled), np.ones(len(points))]
            return np.column_stack([scaled, *extra[::order]])

        rows = np.ascontiguousarray(augmented(task.sample, 1).T)

        def sums(queries: Array) -> Array:
            step = BLOCK_PAIRS // len(queries)
            spans = (
                slice(start, start + step) for start in range(0, rows.shape[1], step)
            )
            parts = (
                block_sums(queries @ rows[:, span], task.shares[span]) for span in spans
            )
            return reduce(np.logaddexp if in_logs else np.add, parts)

        def evaluate(queries: Array) -> Array:
            step = max(BLOCK_QUERIES, BLOCK_PAIRS // len(task.sample))
            blocks = np.split(augmented(queries, -1), range(step, len(queries), step))
            values = np.concatenate([sums(block) for block in blocks])
            return values + task.log_peak if in_logs else task.from_sums(values)

        return evaluate

    return fit


def numpy_float32(task: Task) -> Fit:
    """What people use for embeddings: a blocked float32 product, then log-sum-exp.

    It has no error bound.
    """
    kernel_in(task, gaussian=None)
    if task.is_weighted or not task.is_log:
        raise Unsuited

    def fit() -> Evaluate:
        centre = task.sample.mean(axis=0)
        rows = ((task.sample - centre) / task.bandwidth).astype(np.float32)
        halves = 0.5 * np.einsum("ij,ij->i", rows, rows)

        def log_sums(queries: Array) -> Array:
            scaled = ((queries - centre) / task.bandwidth).astype(np.float32)
            logs = scaled @ rows.T
            logs -= halves
            largest = logs.max(axis=1)
            logs -= largest[:, None]
            # Without this floor, subnormal numbers would slow the exponential.
            sums = np.exp(np.maximum(logs, -80, out=logs), out=logs).sum(axis=1)
            own = 0.5 * np.einsum("ij,ij->i", scaled, scaled)
            return np.asarray(largest - own + np.log(sums / len(rows)), np.float64)

        def evaluate(queries: Array) -> Array:
            blocks = np.split(
                queries, range(BLOCK_QUERIES, len(queries), BLOCK_QUERIES)
            )
            return np.concatenate([log_sums(block) for block in blocks]) + task.log_peak

        return evaluate

    return fit


# These answer all of the queries at once.
BATCH_PEERS: dict[str, Callable[[Task], Work]] = {
    "statsmodels": statsmodels,
    "KDEpy": kdepy,
    "FINUFFT": nufft,
    "FINUFFT, 1 thread": partial(nufft, threads=1),
}
# These take a time in proportion to the number of queries, so a part can stand for all.
DIVISIBLE_PEERS: dict[str, Callable[[Task], Fit]] = {
    "mlpack": mlpack,
    "scikit-learn": scikit_learn,
    "KeOps": keops,
    "NumPy": numpy,
    "NumPy float32": numpy_float32,
}

"""Our side of each job, through the public estimators of the Python package.

As for a peer, the outer function prepares, and only what it returns is timed.
"""

from collections.abc import Callable

import kde_rs
import numpy as np
from numpy.typing import NDArray
from task import Array, Task


def fit(task: Task) -> kde_rs.KernelDensity:
    kde = kde_rs.KernelDensity(kernel=task.kernel, bandwidth=task.bandwidth)
    return kde.fit(task.sample, sample_weight=task.shares if task.is_weighted else None)


def kernel_sums(task: Task) -> Callable[[], Array]:
    if task.axes:
        sizes = [len(axis) for axis in task.axes]
        limits = [(axis[0], axis[-1]) for axis in task.axes]
        return lambda: fit(task).grid(sizes, limits).values.ravel()
    if task.is_log:
        return lambda: fit(task).score_samples(task.queries)
    return lambda: fit(task).density(task.queries)


def single_queries(task: Task) -> tuple[Callable[[], None], Array]:
    """A call for each query, on one model; and the densities that those calls give."""
    score, singles = fit(task).score_samples, list(task.queries[:, None])

    def work() -> None:
        for query in singles:
            score(query)

    return work, np.exp(np.concatenate([score(query) for query in singles]))


def analysis(task: Task) -> Callable[[], str]:
    """Its words are those of `src/bin/compare/analysis.rs`, and must come out the same."""

    def bandwidth(rule: str) -> str:
        kde = kde_rs.KernelDensity(bandwidth=rule).fit(task.sample)
        return f"bandwidth {np.mean(kde.bandwidth_):.3f}"

    def density(side: int | None) -> str:
        kde = kde_rs.KernelDensity().fit(task.sample)
        if side:
            return f"peak {kde.grid(side).values.max():.3f}"
        return f"mean log {kde.score_samples(task.queries).mean():.3f}"

    def novelty() -> str:
        detector = kde_rs.NoveltyDetector(bandwidth=task.bandwidth).fit(task.sample)
        return f"{percent(detector.predict(task.queries) == -1)} flagged"

    def clustering() -> str:
        return f"{kde_rs.LevelSetClustering().fit(task.sample).n_clusters_} clusters"

    def classifier(known: Array, truths: Array) -> str:
        model = kde_rs.KernelClassifier().fit(task.sample, known)
        return f"{percent(model.predict(task.queries) == truths)} right"

    match task.analysis:
        case {"Bandwidth": str(rule)}:
            return lambda: bandwidth(rule)
        case {"Density": int() | None as side}:
            return lambda: density(side)
        case {"Classifier": _}:
            known, truths = np.split(task.read("labels"), [len(task.sample)])
            return lambda: classifier(known, truths)
        case name:
            return {"Novelty": novelty, "Clustering": clustering}[str(name)]


def percent(flags: NDArray[np.bool_]) -> str:
    return f"{100 * np.count_nonzero(flags) / len(flags):.1f}%"

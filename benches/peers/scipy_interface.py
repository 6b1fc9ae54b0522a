"""Times `kde_rs.gaussian_kde` beside SciPy's, for docs/performance.md."""

import io
import statistics
import time
from collections.abc import Callable
from functools import partial

import kde_rs
import numpy as np
import scipy.stats
import seaborn as sns
from matplotlib.figure import Figure
from task import Array


def sample(columns: int, rows: int) -> Array:
    """Three overlapping, correlated groups, in SciPy's layout."""
    rng = np.random.default_rng(0)
    mixing = np.eye(columns) + 0.3 * rng.normal(size=(columns, columns))
    centres = 2 * rng.normal(size=(columns, 3))[:, np.arange(rows) % 3]
    return centres + mixing @ rng.normal(size=(columns, rows))


def at_the_rows(data: Array) -> object:
    return scipy.stats.gaussian_kde(data)(data)


def plot(data: Array) -> None:
    figure = Figure()
    sns.kdeplot(x=data[0], y=data[1], ax=figure.subplots())
    figure.savefig(io.BytesIO(), format="png")


def seconds(work: Callable[[], object]) -> float:
    """The median time of the repeats that fit in about a second."""
    times: list[float] = []
    while sum(times) < 1:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    print("| Job | Time | SciPy's | Ratio | Target |\n|---|---|---|---|---|")
    for name, job, columns, rows, target in [
        ("gaussian_kde(x)(x)", at_the_rows, 1, 100, "2x"),
        ("gaussian_kde(x)(x)", at_the_rows, 2, 20_000, "300x"),
        ("gaussian_kde(x)(x)", at_the_rows, 6, 10_000, "20x"),
        ("seaborn.kdeplot", plot, 2, 200_000, "2 s"),
    ]:
        work = partial(job, sample(columns, rows))
        with kde_rs.patch_scipy():
            ours = seconds(work)
        theirs = seconds(work)
        cells = f"{1e3 * ours:.3g} ms | {1e3 * theirs:,.2f} ms | {theirs / ours:.1f}x | {target}"
        print(f"| `{name}`, d = {columns}, n = {rows:,} | {cells} |")


if __name__ == "__main__":
    main()

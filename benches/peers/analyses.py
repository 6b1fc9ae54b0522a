"""The peers' side of the jobs in `src/bin/compare/analysis.rs`.

A peer's outer function imports, compiles and starts workers; only what it returns is timed.
That returns what it found, in a few words.
"""

import warnings
from collections.abc import Callable

import numpy as np
from libraries import TOLERANCE
from task import Array, Task

Work = Callable[[], str]

# Enough rows to reach, and so to compile, every step.
WARM_UP_ROWS = 1000
# For the density at each row: KDEpy's grid, which is then interpolated.
GRID_SIDE = 512


def isj(task: Task) -> Work:
    from KDEpy.bw_selection import improved_sheather_jones

    return lambda: f"bandwidth {improved_sheather_jones(task.sample):.3f}"


def grid_search(task: Task) -> Work:
    """20 bandwidths and 5 folds, on every core."""
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KernelDensity

    candidates = {"bandwidth": task.bandwidth * np.geomspace(1 / 4, 4, 20)}
    search = GridSearchCV(KernelDensity(rtol=TOLERANCE), candidates, cv=5, n_jobs=-1)
    search.fit(task.sample[:WARM_UP_ROWS])
    return lambda: f"bandwidth {search.fit(task.sample).best_params_['bandwidth']:.3f}"


def mixture(task: Task) -> Work:
    from quality import mixture_by_bic

    return lambda: f"mean log {mixture_by_bic(task.sample).score(task.queries):.3f}"


def getdist(task: Task) -> Work:
    """Its default grids have 1024 nodes, and 256 by 256."""
    from quality import getdist_grid

    bounds = [(None, None)] * task.dimension
    return lambda: f"peak {getdist_grid(task.sample, bounds).P.max():.3f}"


def pyod(task: Task) -> Work:
    from pyod.models.kde import KDE

    model = KDE(contamination=0.05, bandwidth=task.bandwidth)
    return lambda: f"{model.fit(task.sample).predict(task.queries).mean():.1%} flagged"


def hdbscan(task: Task) -> Work:
    """With a least cluster size of n / 50, which clusters better than the default of 5."""
    from fast_hdbscan import HDBSCAN

    def work(rows: Array) -> str:
        model = HDBSCAN(min_cluster_size=len(rows) // 50, min_samples=5)
        return f"{model.fit_predict(rows).max() + 1} clusters"

    work(task.sample[:WARM_UP_ROWS])
    return lambda: work(task.sample)


def svc(task: Task) -> Work:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    warnings.simplefilter("ignore", FutureWarning)
    known, truths = np.split(task.read("labels"), [len(task.sample)])
    model = make_pipeline(StandardScaler(), SVC(probability=True, random_state=0))

    def work() -> str:
        posteriors = model.fit(task.sample, known).predict_proba(task.queries)
        return f"{np.mean(model.classes_[posteriors.argmax(1)] == truths):.1%} right"

    return work


def pandas_and_kdepy(task: Task) -> Work:
    """From one CSV file to another, with the columns that `kde density` writes."""
    import pandas as pd
    from KDEpy import FFTKDE
    from scipy.ndimage import map_coordinates

    side = len(task.axes[0]) if task.axes else GRID_SIDE

    def work() -> str:
        table = pd.read_csv(task.directory / "sample.csv")
        rows = table.to_numpy()
        nodes, density = FFTKDE(bw=task.bandwidth).fit(rows).evaluate(side)
        if task.axes:
            table = pd.DataFrame(nodes, columns=table.columns)
        else:
            places = (rows - nodes[0]) / (nodes[-1] - nodes[0]) * (side - 1)
            grid = density.reshape((side,) * task.dimension)
            density = map_coordinates(grid, places.T, order=1)
        table = table.assign(density=density, log_density=np.log(density))
        table.to_csv(task.directory / "density.csv", index=False)
        return f"{len(table)} rows"

    return work


ANALYSIS_PEERS: dict[str, Callable[[Task], Work]] = {
    "KDEpy ISJ": isj,
    "scikit-learn CV": grid_search,
    "Gaussian mixture": mixture,
    "GetDist": getdist,
    "PyOD KDE": pyod,
    "fast-hdbscan": hdbscan,
    "SVC": svc,
    "pandas, KDEpy": pandas_and_kdepy,
}

"""Other libraries' answers to trials of quality: `quality.py KEY.trial...`.

`src/bin/quality/peers.rs` describes the files, and `protocol.rs` each task's answer.
"""

import json
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from KDEpy.bw_selection import improved_sheather_jones
from numpy.typing import NDArray
from scipy.stats import gaussian_kde
from sklearn.cluster import HDBSCAN
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier, LocalOutlierFactor, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

Array = NDArray[np.float64]

ALPHA = 0.05


class Trial:
    def __init__(self, path: Path) -> None:
        record = json.loads(path.read_text())
        shape = (-1, record["train"]["dimension"])
        self.task: str = record["task"]
        self.train: Array = np.array(record["train"]["values"], float).reshape(shape)
        self.test: Array = np.array(record["test"], float).reshape(shape)
        self.categorical: list[int] = record["train"]["categorical"]
        self.labels: list[int] = record["train"]["labels"]
        self.bounds: list[list[float | None]] = record["bounds"]
        if self.task in ("classify", "novelty"):
            scale = StandardScaler().fit(self.train).transform
            self.train, self.test = scale(self.train), scale(self.test)


def scipy_bandwidth(trial: Trial) -> Any:
    return np.sqrt(gaussian_kde(trial.train.T).covariance)


def mixture_by_bic(rows: Any) -> Any:
    """The number of normals grows until two more have not improved the BIC."""
    models: list[Any] = []
    scores: list[float] = []
    while len(models) < 24 and (not scores or np.argmin(scores) + 2 >= len(scores)):
        model = GaussianMixture(len(models) + 1, random_state=0).fit(rows)
        models.append(model)
        scores.append(model.bic(rows))
    return models[np.argmin(scores)]


def best_mixture(trial: Trial) -> Any:
    return mixture_by_bic(trial.train).score_samples(trial.test)


def getdist_grid(rows: Any, bounds: Any) -> Any:
    """It has densities of one and two columns."""
    from getdist import MCSamples, chains

    chains.print_load_details = False
    names = [f"x{column}" for column in range(rows.shape[1])]
    if len(names) > 2:
        raise ValueError("GetDist has no density of more than two columns")
    ranges = dict(zip(names, bounds, strict=True))
    samples = MCSamples(samples=rows, names=names, ranges=ranges)
    grid = (samples.get1DDensity if len(names) == 1 else samples.get2DDensity)(*names)
    grid.normalize("integral", in_place=True)
    return grid


def getdist(trial: Trial) -> Any:
    """Outside its grid, the density is 0."""
    grid = getdist_grid(trial.train, trial.bounds)
    axes = [grid.x] if trial.train.shape[1] == 1 else [grid.x, grid.y]
    low, high = np.transpose([axis[[0, -1]] for axis in axes])
    is_inside = ((low <= trial.test) & (trial.test <= high)).all(axis=1)
    return np.log(np.maximum(grid.Prob(*trial.test.T), 0) * is_inside)


def posteriors(model: Any, trial: Trial) -> Any:
    return model.fit(trial.train, trial.labels).predict_proba(trial.test)


def boosted(trial: Trial) -> Any:
    """It takes categories and gaps as they are."""
    model = HistGradientBoostingClassifier(
        categorical_features=trial.categorical or None, random_state=0
    )
    return posteriors(model, trial)


def prepared(model: Any, trial: Trial) -> Any:
    """With categories one-hot coded, gaps filled by the median, and numbers standardised."""
    coder = make_column_transformer(
        (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            trial.categorical,
        ),
        remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
    )
    return posteriors(make_pipeline(coder, model), trial)


def flagged(training_scores: Array, scores: Array) -> Array:
    return np.column_stack([scores, scores > np.quantile(training_scores, 1 - ALPHA)])


def neighbour_distance(trial: Trial) -> Array:
    search = NearestNeighbors(n_neighbors=5).fit(trial.train).kneighbors
    return flagged(search()[0][:, -1], search(trial.test)[0][:, -1])


def outlier_factor(trial: Trial) -> Array:
    model = LocalOutlierFactor(novelty=True).fit(trial.train)
    return flagged(-model.negative_outlier_factor_, -model.score_samples(trial.test))


def pyod_kde(trial: Trial) -> Array:
    from pyod.models.kde import KDE

    model = KDE().fit(trial.train)
    return flagged(model.decision_scores_, model.decision_function(trial.test))


def hdbscan(trial: Trial, share: float = 0) -> Any:
    least = max(5, int(share * len(trial.train)))
    return HDBSCAN(min_cluster_size=least, copy=True).fit_predict(trial.train)


def plscan(trial: Trial) -> Any:
    from fast_hdbscan import PLSCAN

    return PLSCAN().fit_predict(trial.train)


PEERS: dict[str, dict[str, Callable[[Trial], Any]]] = {
    "bandwidth": {
        "SciPy": scipy_bandwidth,
        "KDEpy ISJ": lambda trial: improved_sheather_jones(trial.train),
    },
    "truth": {
        "GetDist": getdist,
        "Gaussian mixture": best_mixture,
        "SciPy": lambda trial: np.log(gaussian_kde(trial.train.T)(trial.test.T)),
    },
    "likelihood": {"Gaussian mixture": best_mixture},
    "classify": {
        "RBF SVC": partial(posteriors, SVC(probability=True, random_state=0)),
        "5-NN": partial(posteriors, KNeighborsClassifier(5)),
    },
    "mixed": {
        "Gradient boosting": boosted,
        "Random forest": partial(prepared, RandomForestClassifier(random_state=0)),
        "Logistic regression": partial(prepared, LogisticRegression(max_iter=1000)),
        "RBF SVC": partial(prepared, SVC(probability=True, random_state=0)),
    },
    "novelty": {"kNN": neighbour_distance, "LOF": outlier_factor, "PyOD KDE": pyod_kde},
    "cluster": {
        "HDBSCAN": hdbscan,
        "HDBSCAN, n/50": partial(hdbscan, share=1 / 50),
        "PLSCAN": plscan,
    },
}
PEERS["shapes"] = PEERS["cluster"]


def answer(peer: Callable[[Trial], Any], trial: Trial) -> Any:
    try:
        return np.nan_to_num(np.ravel(peer(trial)).astype(float)).tolist()
    except ValueError as refusal:
        print(f"no answer: {refusal}", file=sys.stderr)
        return None


def main(paths: list[Path]) -> None:
    warnings.simplefilter("ignore")
    for path in paths:
        trial = Trial(path)
        answers = {
            name: answer(peer, trial) for name, peer in PEERS[trial.task].items()
        }
        # Renamed once it is whole, so that an interrupt leaves no half of an answer.
        path.write_text(json.dumps(answers))
        path.replace(path.with_suffix(".answers"))


if __name__ == "__main__":
    main([Path(path) for path in dict.fromkeys(sys.argv[1:])])

"""The pickles of each release, one for each kind of model, and the answers that they gave.

Running this file adds this version's pickles to `pickles/`.
"""

import pickle
from functools import partial
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import kde_rs
import kde_rs.dask
from kde_rs import (
    KernelClassifier,
    KernelDensity,
    LevelSetClustering,
    NoveltyDetector,
    _native,
)
from kde_rs._settings import Settings
from support import blobs, normals

FOLDER = Path(__file__).parent / "pickles"

PLANE, GROUPS = blobs(45)
SPACE = normals(45, 4) + 7 * GROUPS[:, None]
FRAME = pd.DataFrame(PLANE, columns=["x", "y"])
WEIGHTS = np.linspace(0, 2, 45)
KINDS = np.where(GROUPS, "far", np.where(PLANE[:, 0] > 0, "right", "left"))

AT_POINTS = [
    "score_samples",
    "log_density_gradient",
    "predict",
    "predict_log_proba",
    "class_log_density",
    "decision_function",
    "p_values",
]
OF_THE_MODEL = [
    "feature_names_in_",
    "bandwidth_",
    "factors_",
    "effective_size_",
    "leave_one_out_log_density",
    "modes",
    "classes_",
    "class_prior_",
    "validation_loss_",
    "labels_",
    "n_clusters_",
    "log_level_",
    "tree",
    "alpha_",
    "offset_",
    "score_training_rows",
]


def densities():
    return {
        "weights": KernelDensity().fit(PLANE, sample_weight=WEIGHTS),
        "skewed": KernelDensity().fit(np.exp(normals(200, 2) ** 3 / 4).round(2)),
        "one-column": KernelDensity(kernel="biweight").fit(PLANE[:, :1]),
        "bounds": KernelDensity(bounds={0: (-3, 12), 1: (-150, None)}).fit(PLANE),
        "periods": KernelDensity(periods={0: (0, 12)}).fit(PLANE),
        "matrix": KernelDensity(bandwidth=[[1, 20], [20, 900]]).fit(PLANE),
        "factors": KernelDensity(adaptive=WEIGHTS + 0.5).fit(PLANE),
        "adaptive": KernelDensity(adaptive=True).fit(PLANE),
        "names": KernelDensity(bandwidth={"y": 30, "x": 0.5}).fit(FRAME),
    }


def classifiers():
    costs = {("left", "right"): 20, ("far", "left"): 3}
    return {
        "search": KernelClassifier().fit(SPACE, KINDS),
        "costs": KernelClassifier(costs=costs, priors=[1, 2, 3]).fit(FRAME, KINDS),
        "naive": KernelClassifier(naive=True).fit(PLANE, KINDS, WEIGHTS),
        "class-bandwidths": KernelClassifier(class_bandwidths=[9, "scott"]).fit(
            PLANE, GROUPS
        ),
        "weightless-class": KernelClassifier(costs=costs).fit(
            PLANE, KINDS, KINDS != "far"
        ),
    }


def clusterings():
    return {
        f"{method}-{name}": LevelSetClustering(**cut).fit(X)
        for method, X, level in [("grid", PLANE, 5e-4), ("graph", SPACE, 2.6e-3)]
        for name, cut in {
            "automatic": {},
            "level": {"level": level},
            "mass": {"mass": 0.4},
            "count": {"n_clusters": 2},
        }.items()
    }


def detectors():
    return {
        "weights": NoveltyDetector(0.1).fit(FRAME, sample_weight=WEIGHTS),
        "threshold": NoveltyDetector(threshold=1e-4, kernel="cosine").fit(PLANE),
        "calibration": NoveltyDetector().fit(PLANE, X_calibration=blobs(39, 2)[0]),
        "far-calibration": NoveltyDetector().fit(PLANE, X_calibration=PLANE + 40),
    }


def dask_densities():
    array, weights = da.from_array(PLANE, (20, 2)), da.from_array(WEIGHTS, 20)
    frame = dd.from_pandas(FRAME.assign(w=WEIGHTS), 2)
    return {
        "array": kde_rs.dask.KernelDensity().fit(array, sample_weight=weights),
        "frame": kde_rs.dask.KernelDensity(bandwidth=[1, 30]).fit(frame, None, "w"),
    }


KINDS_OF_MODEL = {
    "density": densities,
    "classifier": classifiers,
    "clustering": clusterings,
    "detector": detectors,
    "dask": dask_densities,
}


def new_rows(estimator):
    """Rows in each group, between the groups and beyond them."""
    width = estimator.n_features_in_
    rows = SPACE[:8] + 0.3 if width == 4 else blobs(8, 1)[0][:, :width]
    return np.vstack([rows, (rows[0] + rows[1]) / 2, 3 * rows[0]]).tolist()


def calls(estimator, rows):
    """The estimator's main methods and attributes, by name, as functions of nothing."""
    X = pd.DataFrame(rows, columns=getattr(estimator, "feature_names_in_", None))

    def read(name):
        value = getattr(estimator, name)
        return value() if callable(value) else value

    return (
        {name: partial(read, name) for name in OF_THE_MODEL}
        | {name: lambda name=name: getattr(estimator, name)(X) for name in AT_POINTS}
        | {
            # The first release had no p-value, which is the last field.
            "clusters": lambda: [cluster[:-1] for cluster in estimator.clusters()],
            "grid": lambda: estimator.grid(3, limits=(0, 9)),
            "sample": lambda: estimator.sample(3, random_state=0),
            "cdf": lambda: estimator.cdf(X),
            "quantiles": lambda: estimator.quantiles([0.1, 0.9]),
            "with_cut": lambda: estimator.with_cut(mass=0.5).labels_,
            "with_alpha": lambda: estimator.with_alpha(0.3).predict(X),
            "score_with_fdr": lambda: estimator.score_with_fdr(X, 0.3),
        }
    )


def flattened(value):
    """The numbers and the text in nested arrays and tuples, as one plain list."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [leaf for part in value for leaf in flattened(part)]
    return [value]


def every_answer(estimator, rows):
    found = {}
    for name, call in calls(estimator, rows).items():
        try:
            found[name] = flattened(call())
        except (AttributeError, ValueError):
            continue  # This kind of model has no such answer.
    return found


SETTINGS = Settings("gaussian", "scott", 1e-6, [], False)


def chunk_records():
    """A survey and a partial result for each of two chunks."""
    chunks = [(PLANE[:20], WEIGHTS[:20]), (PLANE[20:], WEIGHTS[20:])]
    given = SETTINGS._replace(bandwidth=np.array([1.0, 30.0]))
    return (
        [_native.survey(*chunk, SETTINGS, at) for at, chunk in enumerate(chunks)],
        [_native.partial_at(*chunk, given, 3 * PLANE[:5]) for chunk in chunks],
        [_native.partial_on(*chunk, given, [(0, 9, 3)] * 2, 2) for chunk in chunks],
    )


def merged_answers(surveys, *partials):
    sketch, size = _native.fit_survey(_native.merge_surveys(surveys), SETTINGS)
    logs = [_native.read_partial(_native.merge_partials(of), True) for of in partials]
    return flattened([size, sketch.widths(), sketch.default_limits([9, 9]), logs])


def saved(kind):
    """The contents of each release's files of this kind, with their names."""
    paths = sorted(FOLDER.glob(f"{kind}-*.pickle"))
    assert paths
    return [(path.name, *pickle.loads(path.read_bytes())) for path in paths]


def close_to(value):
    """Each release is within 1e-6 of the exact sums. Labels and counts must be equal."""
    return pytest.approx(value, rel=1e-5) if isinstance(value, float) else value


@pytest.mark.parametrize("kind", KINDS_OF_MODEL)
def test_a_released_model_gives_the_answers_that_it_gave(kind):
    for file, estimator, rows, answers in saved(kind):
        call = calls(estimator, rows)
        for name, expected in answers.items():
            found, message = flattened(call[name]()), f"{name} of {file}"
            assert found == [close_to(value) for value in expected], message


def test_released_records_of_chunks_still_merge():
    for _, records, expected in saved("chunks"):
        assert_allclose(merged_answers(*records), expected, atol=2e-6)


if __name__ == "__main__":

    def keep(name, *contents):
        with open(FOLDER / f"{name}-{kde_rs.__version__}.pickle", "xb") as file:
            pickle.dump(contents, file)

    for kind, fit in KINDS_OF_MODEL.items():
        for name, estimator in fit().items():
            rows = new_rows(estimator)
            keep(f"{kind}-{name}", estimator, rows, every_answer(estimator, rows))
    keep("chunks", chunk_records(), merged_answers(*chunk_records()))

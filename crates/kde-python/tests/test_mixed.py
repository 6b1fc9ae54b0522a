"""Categorical columns and gaps."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone

from kde_rs import KernelClassifier, KernelDensity, LevelSetClustering, NoveltyDetector

ESTIMATORS = [KernelDensity, KernelClassifier, LevelSetClustering, NoveltyDetector]
KINDS = np.array(["ant", "bee", "wasp"])


@pytest.fixture(scope="module")
def insects():
    rng = np.random.default_rng(0)
    kind = rng.integers(0, 3, 400)
    frame = pd.DataFrame(
        {
            "size": rng.normal(8 * kind, 1),
            "kind": KINDS[kind],
            "flies": kind > 0,
            "age": rng.normal(size=400),
        }
    )
    frame.loc[::11, "size"] = np.nan
    frame.loc[::13, "kind"] = None
    return frame, kind


def answers(model, X):
    for name in ["predict_proba", "score_samples", "predict"]:
        if hasattr(model, name):
            return getattr(model, name)(X)


@pytest.mark.parametrize("make", ESTIMATORS)
def test_every_form_of_a_table_gives_the_same_answers(make, insects):
    frame, y = insects
    expected = answers(make().fit(frame, y), frame)
    objects = frame.to_numpy(object)
    codes = frame.assign(kind=frame["kind"].map({"ant": 1, "bee": 5, "wasp": 6}))
    forms = [
        (frame.astype({"kind": "category", "flies": "boolean"}), None),
        (frame.astype({"kind": object, "size": "Float64"}), None),
        (pl.from_pandas(frame), None),
        (pl.from_pandas(frame).cast({"kind": pl.Categorical}), None),
        (objects, [1, 2]),
        (objects.tolist(), [1, 2]),
        (codes, ["kind"]),
        (codes.to_numpy(float), (1, 2)),
    ]
    for X, named in forms:
        model = clone(make(categorical=named)).fit(X, y)
        np.testing.assert_array_equal(answers(model, X), expected)
        np.testing.assert_array_equal(
            answers(pickle.loads(pickle.dumps(model)), X), expected
        )


def test_draws_marginals_and_conditionals_give_and_take_the_text(insects):
    kde = KernelDensity(bandwidth={"size": 0.5, "age": 1}).fit(insects[0])
    assert kde.bandwidth_.tolist() == [0.5, 1] and kde.smoothing_["kind"] < 0.1
    drawn = kde.sample(300, random_state=0)
    assert set(drawn[:, 1]) == set(KINDS) and set(drawn[:, 2]) == {False, True}
    assert np.isfinite(
        kde.score_samples(pd.DataFrame(drawn, columns=insects[0].columns))
    ).all()

    bees = kde.marginal(["size", "kind"]).conditional({"kind": "bee"})
    assert bees.quantiles(0.5) == pytest.approx(8, abs=0.3)
    with pytest.raises(ValueError, match="no row has the category 'bea'"):
        kde.conditional({"kind": "bea"})
    with pytest.raises(ValueError, match="in that order"):
        kde.density(insects[0][["kind", "size", "flies", "age"]])
    kinds = kde.conditional({"size": 16}).marginal("kind")
    probabilities = kinds.density(pd.DataFrame({"kind": [*KINDS, "moth"]}))
    assert probabilities.sum() == pytest.approx(1) and probabilities[2] > 0.95
    assert 0 < probabilities[3] < 1e-3


def test_the_tasks_use_the_categories(insects):
    frame, y = insects
    assert KernelClassifier().fit(frame, y).score(frame.assign(size=np.nan), y) > 0.95
    modes = [cluster.mode for cluster in LevelSetClustering().fit(frame).clusters()]
    assert sorted(mode[1] for mode in modes) == list(KINDS)
    new = pd.DataFrame({"size": 8.0, "kind": ["bee", "ant"], "flies": True, "age": 0.0})
    detector = NoveltyDetector().fit(frame[:200], X_calibration=frame[200:])
    assert detector.predict(new).tolist() == [1, -1]


def test_the_detector_s_scores_decide_as_its_flags_do():
    X = np.exp(2 * np.random.default_rng(1).normal(size=(900, 3)))
    X[::7, 1] = np.nan
    detector, new = NoveltyDetector().fit(X[:500]), X[500:]
    margins = detector.score_samples(new) - detector.offset_
    np.testing.assert_array_equal(margins < 0, detector.predict(new) == -1)
    logs = detector.score_rows(new).log_densities
    np.testing.assert_allclose(logs, detector.kde_.score_samples(new), atol=1e-5)


@pytest.mark.parametrize("dtype", [str, object])
def test_a_word_among_numbers_is_named(dtype):
    column = pd.Series([1.5, 2.5, 4.0, "heavy", 7.25]).astype(dtype)
    with pytest.raises(ValueError, match="column 'mass' .*'heavy'.* row 3"):
        KernelDensity().fit(pd.DataFrame({"mass": column}))


def test_what_needs_numbers_names_the_categorical_column(insects):
    with pytest.raises(ValueError, match="column 1 is categorical"):
        KernelDensity().fit(insects[0]).grid(5)
    with pytest.raises(ValueError, match="categorical names the column 'colour'"):
        KernelDensity(categorical=["colour"]).fit(insects[0])


def test_a_code_is_the_same_category_as_text_and_as_a_number():
    numbers = pd.DataFrame({"code": [1, 1, 1, 2]})
    for one, other in [(numbers, numbers.astype(str)), (numbers.astype(str), numbers)]:
        kde = KernelDensity(categorical=["code"]).fit(one)
        np.testing.assert_array_equal(kde.density(other), kde.density(one))

"""KernelDensity.plot, and a series as a column."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from kde_rs import KernelClassifier, KernelDensity, LevelSetClustering, NoveltyDetector

ROWS = np.random.default_rng(0).normal(size=(500, 2))


def test_one_column_gives_the_curve_under_its_own_name():
    name = r"cost in $, or \bad{ in $"
    kde = KernelDensity().fit(pd.Series(ROWS[:, 0], name=name))
    ax = kde.plot(Figure().subplots(), color="red")
    x, y = ax.lines[0].get_data()
    assert_allclose(y, kde.density(pd.Series(x, name=name)), rtol=1e-5, atol=1e-9)
    assert (ax.get_xlabel(), ax.get_ylim()[0], ax.lines[0].get_color()) == (
        name,
        0,
        "red",
    )
    ax.figure.savefig(
        io.BytesIO(), format="svg"
    )  # As a formula, the name would not parse.


def test_two_columns_give_contours_that_hold_the_mass_they_say():
    kde = KernelDensity().fit(ROWS)
    ax = kde.plot(Figure().subplots(), masses=[0.9, 0.5])
    contours, at_draws = ax.collections[0], kde.density(kde.sample(40_000, 0))
    assert [text.get_text() for text in contours.labelTexts] == ["90%", "50%"]
    for path, mass in zip(contours.get_paths(), [0.9, 0.5], strict=True):
        level = np.median(kde.density(path.vertices))
        assert np.mean(at_draws >= level) == pytest.approx(mass, abs=0.01)


def test_more_columns_are_refused_with_advice():
    with pytest.raises(ValueError, match="marginal"):
        KernelDensity().fit(np.hstack([ROWS, ROWS[::-1]])).plot()


@pytest.mark.parametrize(
    "series", [lambda x: pd.Series(x, name="x"), lambda x: pl.Series("x", x)]
)
def test_a_series_is_one_named_column(series):
    column, frame = series(ROWS[:, 0]), pd.DataFrame({"x": ROWS[:, 0]})
    for kind, method in [
        (KernelDensity, "score_samples"),
        (KernelClassifier, "predict_proba"),
        (LevelSetClustering, "predict"),
        (NoveltyDetector, "p_values"),
    ]:
        fitted, expected = (kind().fit(X, ROWS[:, 0] > 0) for X in (column, frame))
        assert fitted.feature_names_in_.tolist() == ["x"]
        assert_array_equal(
            getattr(fitted, method)(column), getattr(expected, method)(frame)
        )
    with pytest.raises(ValueError, match="feature names"):
        KernelDensity().fit(frame.rename(columns={"x": "y"})).density(column)
    NoveltyDetector().fit(column[:250], X_calibration=column[250:])


def test_a_series_may_have_no_name_or_hold_categories():
    kde = KernelDensity().fit(pd.Series(ROWS[:, 0]))
    assert_array_equal(kde.density(ROWS[:3, :1]), kde.density(pl.Series(ROWS[:3, 0])))
    pets = pd.Series(["cat", "dog", "dog", "dog"] * 25)
    assert_allclose(
        KernelDensity().fit(pets).density(pets[:2]), [0.25, 0.75], atol=0.02
    )

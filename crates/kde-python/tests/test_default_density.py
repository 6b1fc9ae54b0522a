"""The estimate that `KernelDensity()` chooses, and the ways back to the textbook one."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from kde_rs import KernelClassifier, KernelDensity
from support import normals

Z = normals(2000, 2)
RIDES = pd.DataFrame(
    {"fare": np.exp(1.5 * Z[:, 0]), "seats": np.ceil(np.abs(2 * Z[:, 1]))}
)


def test_a_long_tail_has_one_mode_and_its_own_quantiles():
    kde = KernelDensity().fit(RIDES[["fare"]])
    assert "log-like scale of column 'fare'" in kde.choice_
    assert len(kde.modes().points) == 1
    assert_allclose(kde.quantiles([0.25, 0.75]), [0.364, 2.75], rtol=0.1)
    grid = kde.grid(300)
    assert grid.mass == pytest.approx(kde.probability(*grid.axes[0][[0, -1]]), abs=0.01)
    assert grid.mass > 0.9


def test_the_bandwidth_is_still_the_best_single_one():
    default, auto = (
        KernelDensity().fit(RIDES),
        KernelDensity(bandwidth="auto").fit(RIDES),
    )
    assert_array_equal(default.bandwidth_, auto.bandwidth_)
    assert auto.choice_ == "100% kernels of one bandwidth" != default.choice_
    assert default.marginal("fare").bandwidth is None
    assert auto.marginal("fare").bandwidth == auto.bandwidth_[0]


@pytest.mark.parametrize("settings", [{"kernel": "biweight"}, {"adaptive": True}])
def test_other_kernels_give_the_textbook_estimate(settings):
    found = KernelDensity(**settings).fit(Z).score_samples(Z)
    expected = KernelDensity(bandwidth="auto", **settings).fit(Z).score_samples(Z)
    assert_array_equal(found, expected)


def test_draws_are_recorded_as_the_rows_were_after_a_pickle_too():
    kde = KernelDensity().fit(RIDES)
    drawn = kde.sample(3000, random_state=0)
    assert drawn.min() >= 0
    assert_array_equal(drawn[:, 1], drawn[:, 1].round())
    assert_array_equal(pickle.loads(pickle.dumps(kde)).sample(3000, 0), drawn)


def test_a_chain_has_no_peaks_along_its_path():
    steps = normals(20_000, 2)
    for at in range(1, len(steps)):
        steps[at] = 0.97 * steps[at - 1] + 0.243 * steps[at]
    assert len(clone(KernelDensity(chain=True)).fit(steps).modes().points) == 1
    with pytest.raises(ValueError, match="cannot serve a chain"):
        KernelDensity(chain=True, bandwidth="scott").fit(steps)
    with pytest.raises(ValueError, match="chain must be True or False"):
        KernelDensity(chain="no").fit(steps)


def test_the_other_estimators_need_a_bandwidth():
    with pytest.raises(ValueError, match="bandwidth must be a rule"):
        KernelClassifier(bandwidth=None).fit(Z, Z[:, 0] > 0)

"""KernelDensity, against closed forms and the plain sum."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import neighbors
from sklearn.base import clone

from kde_rs import KernelDensity, Repair
from support import column, gaussian_log_density, normals

THREE = column(0, 1, 3)


def unit(X, **parameters):
    return KernelDensity(bandwidth=1.0, **parameters).fit(X)


@pytest.mark.parametrize("columns", [1, 2, 5])
@pytest.mark.parametrize(("rtol", "bound"), [(1e-6, 1e-6), (0, 1e-11), (1e-15, 1e-11)])
def test_log_densities_match_the_plain_sum_into_the_tails(columns, rtol, bound):
    X, queries = normals(500, columns), 4 * normals(300, columns, seed=1)
    widths, weights = np.linspace(0.4, 0.8, columns), np.arange(500) % 4
    kde = KernelDensity(bandwidth=widths, rtol=rtol).fit(X, sample_weight=weights)
    expected = gaussian_log_density(X, queries, widths, weights)
    assert_allclose(kde.score_samples(queries), expected, rtol=0, atol=bound)
    assert_allclose(kde.score(queries), expected.sum(), atol=300 * bound)
    assert_allclose(kde.density(queries), np.exp(expected), rtol=2 * bound)
    assert_array_equal(kde.log_density_reaches(queries, -9), expected >= -9)
    assert_allclose(kde.effective_size_, weights.sum() ** 2 / (weights**2).sum())
    assert kde.plan(queries) in {"tile", "tree", "lattice"}


@pytest.mark.parametrize(
    "kernel", ["gaussian", "tophat", "epanechnikov", "exponential", "linear", "cosine"]
)
def test_a_scikit_learn_program_runs_with_only_its_import_changed(kernel):
    X = normals(200, 1)
    settings = neighbors.KernelDensity(kernel=kernel, bandwidth=0.7).get_params()
    settings |= {"algorithm": "ball_tree", "atol": 1e-12, "leaf_size": 10}
    theirs, ours = neighbors.KernelDensity(**settings), KernelDensity(**settings)
    assert_allclose(ours.fit(X).score_samples(X), theirs.fit(X).score_samples(X))
    assert type(ours.bandwidth_) is float
    assert ours.bandwidth_ == 0.7
    assert ours.sample().shape == (1, 1)


@pytest.mark.parametrize(
    "settings",
    [{"metric": "manhattan"}, {"metric": "minkowski", "metric_params": {"p": 1}}],
)
def test_another_metric_is_refused(settings):
    with pytest.raises(ValueError, match="not the Euclidean distance"):
        unit(THREE, **settings)


def test_rules_follow_the_data_and_the_result_fits_again():
    X = normals(100, 2) * [1, 1000]
    kde = KernelDensity(bandwidth="scott").fit(X)
    assert_allclose(kde.bandwidth_, X.std(axis=0, ddof=1) * 100 ** (-1 / 6))
    for rule, shape in [("auto", (2,)), ("likelihood:covariance", (2, 2))]:
        kde = KernelDensity(bandwidth=rule).fit(X)
        assert kde.bandwidth_.shape == shape
        again = KernelDensity(bandwidth=kde.bandwidth_).fit(X)
        assert_array_equal(again.score_samples(X), kde.score_samples(X))


def test_a_matrix_bandwidth_is_the_kernels_covariance():
    matrix, queries = [[2.0, 0.6], [0.6, 0.5]], normals(9, 2)
    found = KernelDensity(bandwidth=matrix).fit([[0, 0]]).score_samples(queries)
    assert_allclose(
        found, stats.multivariate_normal(cov=matrix).logpdf(queries), atol=1e-6
    )


def test_a_repair_names_its_column():
    kde = KernelDensity().fit(pd.DataFrame({"x": [1.0, 2.3, 4.1], "same": 7.0}))
    assert [type(repair) for repair in kde.repairs_] == [Repair]
    assert str(kde.repairs_[0]).startswith("column 'same' is constant")


def test_bounds_periods_and_factors():
    waits = KernelDensity(bandwidth=0.3, bounds=(0, None)).fit(column(0.1, 0.4, 1.5))
    assert_allclose(waits.density(column(0, -0.01)), [1.20309953131, 0], rtol=1e-6)
    winds = KernelDensity(bandwidth=5, periods=(0, 360)).fit(column(350, 355, 358))
    assert_allclose(winds.density([[2]]), 0.0307875699128, rtol=1e-6)

    own = unit(column(0, 50), adaptive=[0.5, 2]).density(column(0, 50))
    assert_allclose(own, stats.norm.pdf(0, scale=[0.5, 2]) / 2, rtol=1e-6)
    assert unit(THREE).factors_ is None
    assert unit(THREE, adaptive=True).factors_.argmax() == 2


def test_leaving_one_out():
    logs = unit(column(0, 1, 40)).leave_one_out_log_density()
    assert_allclose(logs[2], -762.112085714, rtol=0, atol=1e-6)


def test_a_grids_values_follow_its_axes():
    X = normals(50, 3)
    axes, values = unit(X).grid([4, 5, 6])
    assert values.shape == (4, 5, 6)
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3)
    expected = np.exp(gaussian_log_density(X, nodes, 1))
    assert_allclose(values.ravel(), expected, rtol=1e-6, atol=1e-12 * expected.max())


def test_a_grid_covers_the_rows_where_it_has_no_limits():
    kde = unit(pd.DataFrame({"x": [0, 1], "y": [10, 30]}))
    (x, y), _ = kde.grid(3)
    assert_allclose([x, y], [[-4, 0.5, 5], [6, 20, 34]])
    (x, y), _ = kde.grid({"y": 3, "x": 2}, limits={"y": (0, None)})
    assert_allclose([*x, *y], [-4, 5, 0, 17, 34])
    assert_allclose(kde.grid(2, limits=(1, 2)).axes, [[1, 2], [1, 2]])


@pytest.mark.parametrize(
    ("size", "limits", "message"),
    [
        (-1, None, "size must be a whole number"),
        (2.5, None, "size must be a whole number"),
        (1, None, "at least 2 nodes"),
        (10**6, None, "past the limit"),
        ([5], None, "1 sizes for 2 columns"),
        ([5, 5, 5], (0, 1), "3 sizes for 2 columns"),
        (5, (1, 0), "from 1.0 to 0.0"),
    ],
)
def test_a_bad_grid_is_refused(size, limits, message):
    with pytest.raises(ValueError, match=message):
        unit([[0, 0]]).grid(size, limits)


def test_draws_follow_the_estimate():
    kde = KernelDensity(bandwidth=[1, 5]).fit([[0, 100]])
    drawn = kde.sample(2000, random_state=0)
    # Each has a false-alarm rate of 1e-6.
    assert stats.kstest(drawn[:, 0], stats.norm(0, 1).cdf).pvalue > 1e-6
    assert stats.kstest(drawn[:, 1], stats.norm(100, 5).cdf).pvalue > 1e-6
    assert kde.sample(0).shape == (0, 2)
    for count in [-1, 10**12]:
        with pytest.raises(ValueError, match=str(count)):
            kde.sample(count)


@pytest.mark.parametrize("seeded", [int, np.random.RandomState, np.random.default_rng])
def test_a_seed_repeats_and_a_generator_moves_on(seeded):
    kde, source = unit(THREE), seeded(3)
    first = kde.sample(5, source)
    assert_array_equal(first, kde.sample(5, seeded(3)))
    assert np.array_equal(first, kde.sample(5, source)) == (seeded is int)


def test_the_distribution_functions_keep_their_arguments_shape():
    kde, x = unit([[0]]), np.array([[-30, -1], [0.5, 15]]).T
    assert_allclose(kde.cdf(x), stats.norm.cdf(x), rtol=1e-6)
    assert_allclose(kde.survival(x), stats.norm.sf(x), rtol=1e-6)
    assert_allclose(kde.quantiles([0.1, 1]), stats.norm.ppf([0.1, 1]), rtol=1e-5)
    assert_allclose(kde.probability(-1, np.inf), stats.norm.sf(-1), rtol=1e-6)
    assert isinstance(kde.cdf(0), float)
    assert kde.cdf(THREE).shape == kde.density(THREE).shape
    with pytest.raises(ValueError, match="need one column"):
        unit([[0, 0]]).cdf(0)


def test_levels():
    kde = unit([[0, 0]])
    assert_allclose(kde.levels_holding(0.685840734641), 0.05, rtol=1e-3)
    assert_allclose(kde.log_levels_holding([0.5]), [-np.log(4 * np.pi)], atol=1e-3)


def test_gradients_and_modes():
    kde, points = (
        unit([[0, 0], [0, 0], [30, 40]]),
        np.array([[1, 2], [-3, 0], [29, 41]]),
    )
    slopes = np.array([[-1, -2], [3, 0], [1, -1]])
    assert_allclose(kde.log_density_gradient(points), slopes, atol=1e-4)
    assert_allclose(
        kde.gradient(points), slopes * kde.density(points)[:, None], atol=1e-6
    )
    modes = kde.modes()
    assert_allclose(modes.points, [[0, 0], [30, 40]], atol=1e-4)
    assert_allclose(modes.densities, np.array([2, 1]) / (6 * np.pi), rtol=1e-5)
    assert_allclose(modes.log_densities, np.log(modes.densities))
    assert_allclose(kde.climb(points).points, modes.points[[0, 0, 1]], atol=1e-4)


def test_marginals_and_conditionals_are_estimators_of_the_named_columns():
    table = pd.DataFrame(np.abs(normals(30, 3)), columns=["a", "b", "c"])
    kde = KernelDensity(bandwidth=[1, 2, 3], bounds={"c": (0, None)}).fit(table)
    part = table[["c", "a"]]
    marginal = kde.marginal(["c", "a"])
    assert marginal.bounds == {"c": (0, np.inf)}
    assert_allclose(marginal.density(part), clone(marginal).fit(part).density(part))

    given = table.assign(b=0.4)
    ratio = kde.density(given) / kde.marginal("b").density(given[["b"]])
    assert_allclose(
        kde.conditional({"b": 0.4}).density(table[["a", "c"]]), ratio, rtol=1e-5
    )

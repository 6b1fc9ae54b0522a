"""gaussian_kde beside SciPy's own, and the patch under seaborn and pandas."""

import copy
import pickle
import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import seaborn as sns
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.stats._kde import gaussian_kde as scipys

import kde_rs
import kde_rs._scipy


def correlated(d, n, seed=0):
    rng = np.random.default_rng(seed)
    return (np.eye(d) + 0.5 * rng.normal(size=(d, d))) @ rng.standard_t(4, (d, n))


def run_python(source, folder=None):
    command = [sys.executable, "-c", textwrap.dedent(source)]
    done = subprocess.run(
        command, capture_output=True, text=True, cwd=folder, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("d", [1, 2, 3, 6, 30])
@pytest.mark.parametrize(
    ("n", "m", "error"), [(90, 200, 1e-12), (3000, 600, 1e-6), (80_000, 16, 1e-12)]
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_numbers_are_scipys(d, n, m, error, is_weighted):
    data = correlated(d, n)
    weights = np.arange(1, n + 1) % 7 if is_weighted else None
    points = 1.5 * data[:, np.arange(m) % n]
    ours = kde_rs.gaussian_kde(data, "silverman", weights)
    with np.errstate(divide="ignore"):
        theirs = scipys(data, "silverman", weights)
        logs = theirs.logpdf(points)
    assert_allclose(ours.logpdf(points), logs, rtol=1e-12, atol=error)
    assert_allclose(ours(points), np.exp(logs), rtol=max(error, 1e-9), atol=1e-300)
    for name in [
        "factor",
        "covariance",
        "cho_cov",
        "inv_cov",
        "log_det",
        "neff",
        "weights",
    ]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-9)


def test_scipys_own_tests_pass_under_the_patch(tmp_path):
    printed = run_python(
        """
        import sys, pytest, kde_rs
        kde_rs.patch_scipy()
        sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", "--pyargs", "scipy.stats.tests.test_kdeoth"]))
        """,
        tmp_path,
    )
    assert " passed" in printed


def test_the_integrals_and_marginals_are_scipys():
    first, second = correlated(2, 1500), correlated(2, 900, seed=1)
    weights = np.linspace(1, 3, 900)
    ours, theirs = kde_rs.gaussian_kde(first), scipys(first)
    other = scipys(second, weights=weights)
    assert ours.integrate_kde(other) == pytest.approx(
        theirs.integrate_kde(other), rel=1e-6
    )
    assert type(ours.marginal(1)) is kde_rs.gaussian_kde
    assert_allclose(ours.marginal(1)([0, 9]), theirs.marginal(1)([0, 9]), rtol=1e-12)
    assert_array_equal(
        ours.resample(5, seed=1).round(9), theirs.resample(5, seed=1).round(9)
    )


def test_every_later_change_is_seen():
    data = correlated(2, 50)
    both = kde_rs.gaussian_kde(data), scipys(data)
    for change in [
        lambda kde: None,
        lambda kde: kde.set_bandwidth(0.1),
        lambda kde: kde.set_bandwidth(lambda it: 2 * it.scotts_factor()),
        lambda kde: kde.dataset.__iadd__(0.25),
        lambda kde: kde.weights.__imul__(np.arange(50)),
        lambda kde: setattr(kde, "cho_cov", np.diag([0.5, 2.0])),
    ]:
        for kde in both:
            change(kde)
        assert_allclose(both[0](data[:, :9]), both[1](data[:, :9]), rtol=1e-12)


def test_a_subclass_may_compute_its_own_covariance():
    def density(base):
        class Fixed(base):
            def _compute_covariance(self):
                self.covariance = np.array([[1.0, 0.3], [0.3, 2.0]])
                self.cho_cov = np.linalg.cholesky(self.covariance)

        return Fixed(correlated(2, 4000))(correlated(2, 400, seed=1))

    assert_allclose(density(kde_rs.gaussian_kde), density(scipys), rtol=1e-6)


@pytest.mark.parametrize(
    "points",
    [0.5, [], [[0.5], [1.0]], [np.nan], [np.inf], [1j], ["a"], [True], np.ones((1, 2, 2)),
     np.ones(3, np.float32), np.ones(3, np.longdouble), np.arange(9)[::-2], pd.Series([1, 2])],
    ids=repr,
)  # fmt: skip
@pytest.mark.parametrize("method", ["evaluate", "logpdf"])
@pytest.mark.parametrize("d", [1, 2])
def test_odd_points_get_scipys_answer_or_its_error(points, method, d):
    def outcome(kind):
        try:
            return getattr(kind(correlated(d, 20)), method)(points)
        except (ValueError, TypeError) as error:
            return type(error), str(error)

    ours, theirs = outcome(kde_rs.gaussian_kde), outcome(scipys)
    if isinstance(theirs, tuple):
        assert ours == theirs
    else:
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert_allclose(ours, theirs, rtol=1e-12)


def test_data_far_from_the_origin_keep_their_digits():
    data = np.round(correlated(2, 100) * 64) / 64
    near, far = kde_rs.gaussian_kde(data), kde_rs.gaussian_kde(data + 2.0**40)
    far.cho_cov = near.cho_cov
    assert_allclose(far(data + 2.0**40), near(data), rtol=1e-12)


@pytest.mark.parametrize("far", [1e20, -1e12])
def test_a_far_first_point_costs_the_others_no_digits(far):
    data, weights = np.r_[far, correlated(1, 200)[0]], np.r_[0, np.ones(200)]
    ours = kde_rs.gaussian_kde(data, weights=weights)([0, 1, 3])
    assert_allclose(ours, scipys(data[1:])([0, 1, 3]), rtol=1e-12)


def test_a_subclass_from_before_the_patch_may_call_the_patched_class():
    class Doubled(scipys):
        def evaluate(self, points):
            return 2 * scipy.stats.gaussian_kde.evaluate(self, points)

        def _compute_covariance(self):
            scipy.stats.gaussian_kde._compute_covariance(self)

    data = correlated(2, 50)
    with kde_rs.patch_scipy():
        doubled = Doubled(data).evaluate(data)
    assert_allclose(doubled, 2 * scipys(data)(data), rtol=1e-12)


def test_an_optimiser_finds_the_mode_by_differences():
    data = correlated(2, 20_000)
    found = [
        minimize(lambda x, kde=kde: -kde.logpdf(x)[0], [0.3, 0.3])
        for kde in (kde_rs.gaussian_kde(data), scipys(data))
    ]
    assert_allclose(found[0].x, found[1].x, atol=1e-4)


def test_copies_and_pickles_work_with_the_patch_and_without():
    ours, theirs = kde_rs.gaussian_kde([1, 2, 4]), scipys([1, 2, 4])
    with kde_rs.patch_scipy():
        saved = pickle.dumps([ours, theirs])
    for kde in [*pickle.loads(saved), copy.deepcopy(ours)]:
        assert_allclose(kde(3), theirs(3), rtol=1e-14)


@pytest.mark.parametrize("is_seaborn_first", [False, True])
def test_the_patch_reaches_earlier_and_later_imports_and_is_undone(is_seaborn_first):
    run_python(f"""
        import sys, kde_rs
        assert "scipy" not in sys.modules
        from scipy.stats import gaussian_kde
        ours, original = kde_rs.gaussian_kde, gaussian_kde
        assert sys.modules["scipy.stats"].gaussian_kde is original is not ours
        if {is_seaborn_first}:
            import seaborn
        kde_rs.patch_scipy()
        with kde_rs.patch_scipy():
            import seaborn.objects
        names = ["__main__", "scipy.stats", "seaborn._statistics", "seaborn._stats.density"]
        assert all(sys.modules[name].gaussian_kde is ours for name in names)
        assert ours([1, 2, 4])(3) > 0 and "sklearn" not in sys.modules
        kde_rs.unpatch_scipy()
        assert all(sys.modules[name].gaussian_kde is original for name in names)
        assert kde_rs.gaussian_kde is ours
    """)


PLOTS = {
    "curves": lambda frame, ax: sns.kdeplot(
        frame, x="x", hue="kind", weights="w", ax=ax
    ),
    "contours": lambda frame, ax: sns.kdeplot(
        frame, x="x", y="y", gridsize=60, bw_adjust=0.7, ax=ax
    ),
    "histogram": lambda frame, ax: sns.histplot(frame, x="x", kde=True, ax=ax),
    "violins": lambda frame, ax: sns.violinplot(frame, x="kind", y="y", ax=ax),
    "pandas": lambda frame, ax: frame[["x", "y"]].plot.kde(ax=ax),
}


@pytest.mark.parametrize("name", PLOTS)
def test_a_patched_plot_is_the_unpatched_one(name, monkeypatch):
    x, y = correlated(2, 3000)
    frame = pd.DataFrame(
        {"x": x, "y": y, "kind": np.where(x + y > 0, "a", "b"), "w": np.abs(y)}
    )

    def vertices():
        ax = Figure().subplots()
        PLOTS[name](frame, ax)
        paths = [path for drawn in ax.collections for path in drawn.get_paths()]
        return np.vstack(
            [it.vertices for it in paths + [line.get_path() for line in ax.lines]]
        )

    calls, sums = [], kde_rs._scipy._sums
    monkeypatch.setattr(
        kde_rs._scipy,
        "_sums",
        lambda *args, **named: calls.append(1) or sums(*args, **named),
    )
    expected = vertices()
    assert not calls
    with kde_rs.patch_scipy():
        assert_allclose(vertices(), expected, rtol=1e-5, atol=1e-5)
    assert calls
    assert scipy.stats.gaussian_kde is scipys

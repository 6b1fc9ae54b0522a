"""`kde_rs.dask` against the same estimators in memory, with every task in this process."""

import pickle
import subprocess
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import kde_rs
from kde_rs.dask import KernelDensity, apply

RNG = np.random.default_rng(0)
ROWS = RNG.normal(size=(600, 2)) * [1, 30] + RNG.integers(2, size=(600, 1)) * [6, 0]
WEIGHTS = np.where(np.arange(600) // 100 == 2, 0, RNG.lognormal(size=600))
QUERIES = np.vstack([ROWS[:20] + 0.1, [[40, 0], [-1000, 1e5]]])
FRAME = pd.DataFrame({"x": ROWS[:, 0], "w": WEIGHTS, "y": ROWS[:, 1]})

# Each side is within 1e-6 of the exact sum.
BOTH = 2e-6


@pytest.fixture(autouse=True)
def in_this_process():
    with dask.config.set(scheduler="synchronous"):
        yield


def assert_same_logs(found, expected):
    assert_allclose(found, expected, rtol=1e-14, atol=BOTH)


def assert_same_estimate(found, expected, queries=QUERIES):
    assert_allclose(found.bandwidth_, expected.bandwidth_, rtol=1e-9)
    assert_same_logs(found.score_samples(queries), expected.score_samples(queries))
    (axes, values), grid = found.grid(12), expected.grid(12)
    assert_allclose(axes, grid.axes, rtol=1e-9)
    assert_allclose(values, grid.values, rtol=BOTH, atol=BOTH * 1e-6 * values.max())


def unknown(array):
    return array.map_blocks(
        np.copy,
        chunks=((np.nan,) * array.numblocks[0], *array.chunks[1:]),
        meta=array._meta,
    )


def counting(reads):
    """The rows in six partitions, each of which notes when it is made."""

    def read(number):
        reads.append(number)
        return ROWS[100 * number :][:100]

    return da.concatenate(
        [da.from_delayed(dask.delayed(read)(at), (100, 2), float) for at in range(6)]
    )


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"bandwidth": "likelihood:covariance"},
        {"bandwidth": [0.9, 20], "kernel": "epanechnikov"},
        {"bandwidth": 2, "kernel": "cauchy", "rtol": 1e-9},
        {"bandwidth": "scott", "bounds": {0: (-5, None)}, "periods": {1: (0, 90)}},
        {"bandwidth": 0.5, "bounds": {0: (None, 50)}, "periods": {1: (10, 90)}},
    ],
)
def test_settings_mean_what_they_do_in_memory(settings):
    found = KernelDensity(**settings).fit(da.from_array(ROWS, chunks=(70, 2)))
    expected = kde_rs.KernelDensity(**{"bandwidth": "auto"} | settings).fit(ROWS)
    assert_same_estimate(found, expected)
    assert_allclose(found.density(QUERIES), expected.density(QUERIES), rtol=BOTH)
    assert found.score(ROWS) == pytest.approx(expected.score(ROWS), abs=600 * BOTH)


EVEN, WITH_EMPTY = (
    da.from_array(ROWS, chunks=(100, 2)),
    da.from_array(ROWS, chunks=((0, 250, 0, 350), 2)),
)


@pytest.mark.parametrize(
    "X",
    [
        EVEN,
        WITH_EMPTY,
        EVEN.rechunk((250, 1)),
        unknown(WITH_EMPTY),
        unknown(EVEN.rechunk((250, 1))),
    ],
    ids=["even", "empty", "columns", "unknown", "unknown columns"],
)
@pytest.mark.parametrize(
    "weights",
    [
        WEIGHTS,
        da.from_array(WEIGHTS, 100),
        unknown(da.from_array(WEIGHTS, 77)),
        dd.from_pandas(FRAME, 5)["w"],
    ],
    ids=["memory", "array", "unknown", "series"],
)
def test_rows_and_weights_may_be_cut_in_any_way(X, weights):
    expected = kde_rs.KernelDensity(bandwidth="scott").fit(ROWS, sample_weight=WEIGHTS)
    found = KernelDensity(bandwidth="scott").fit(X, sample_weight=weights)
    assert found.effective_size_ == pytest.approx(expected.effective_size_)
    assert_same_logs(found.score_samples(QUERIES), expected.score_samples(QUERIES))


def test_a_frame_has_names_and_may_hold_its_weights():
    frame, is_kept = dd.from_pandas(FRAME, 6), (FRAME.index // 100 != 4)
    frame = frame[frame.index.to_series() // 100 != 4]
    settings = {"bounds": {"x": (-5, None)}}
    expected = kde_rs.KernelDensity(bandwidth="auto", **settings).fit(
        FRAME[is_kept][["x", "y"]], sample_weight=WEIGHTS[is_kept]
    )
    queries = pd.DataFrame(QUERIES, columns=["x", "y"])
    for X, weights in [(frame, "w"), (frame[["x", "y"]], frame["w"])]:
        found = KernelDensity(**settings).fit(X, sample_weight=weights)
        assert_array_equal(found.feature_names_in_, ["x", "y"])
        assert_same_estimate(found, expected, queries)
    with pytest.raises(ValueError, match="same order"):
        found.score_samples(dd.from_pandas(queries[["y", "x"]], 2))


def test_files_are_read_for_the_columns_in_use(tmp_path):
    dd.from_pandas(FRAME.assign(note="text"), 12).to_parquet(tmp_path)
    frame, columns = dd.read_parquet(tmp_path), FRAME[["x", "y"]]
    expected = kde_rs.KernelDensity(bandwidth="auto").fit(
        columns, sample_weight=WEIGHTS
    )
    found = KernelDensity().fit(frame[["x", "y"]], sample_weight=frame["w"])
    assert_same_estimate(found, expected, columns[:5])
    scored = frame.assign(score=apply(expected.score_samples, frame[["x", "y"]]))
    assert_same_logs(scored.compute()["score"], expected.score_samples(columns))
    with pytest.raises(ValueError, match="of X: column 'note' of X must hold numbers"):
        KernelDensity().fit(frame)


def test_a_large_sample_gets_the_bandwidth_of_the_whole():
    # The two choices differ by about 1%, and that for the subsample's size by 45%.
    rows = np.sort(np.random.default_rng(1).normal(size=400_000))[:, None]
    found = KernelDensity(bandwidth="sheather-jones").fit(
        da.from_array(rows, chunks=90_000)
    )
    expected = kde_rs.KernelDensity(bandwidth="sheather-jones").fit(rows)
    assert found.bandwidth_ == pytest.approx(expected.bandwidth_, rel=0.05)
    expected.set_params(bandwidth=found.bandwidth_).fit(rows)
    assert_same_estimate(found, expected, [[0.0], [90.0]])


def test_repairs_name_their_column():
    frame = dd.from_pandas(FRAME.assign(w=7), 3)
    assert [repair.column for repair in KernelDensity().fit(frame).repairs_] == ["w"]


@pytest.mark.parametrize("chunks", [(0, 15, 7), 22])
def test_partitioned_queries_give_a_lazy_array(chunks):
    reads = []
    kde = KernelDensity(bandwidth=[0.5, 9]).fit(counting(reads))
    queries = da.from_array(QUERIES, chunks=(chunks, 1))
    lazy = [kde.score_samples(queries), kde.score_samples(unknown(queries))]
    assert reads == []
    expected = kde_rs.KernelDensity(bandwidth=[0.5, 9]).fit(ROWS).score_samples(QUERIES)
    for found in dask.compute(*lazy):
        assert_same_logs(found, expected)
    assert len(reads) == 6
    assert kde.score(queries) == pytest.approx(expected.sum(), rel=1e-14, abs=22 * BOTH)


def test_no_pass_is_made_that_is_not_needed():
    reads = []

    def passes(work):
        reads.clear()
        work()
        return len(reads) / 6

    X, given, chosen = counting(reads), KernelDensity(bandwidth=1.0), KernelDensity()
    assert passes(lambda: given.fit(X, sample_weight=WEIGHTS)) == 0
    assert passes(given._repr_html_) == 0
    assert passes(lambda: given.score_samples(QUERIES[:0])) == 0
    assert passes(lambda: given.score_samples(QUERIES)) == 1
    assert passes(lambda: given.grid(5, limits=(0, 1))) == 1
    assert passes(lambda: given.grid(5, limits=(0, None))) == 2
    assert passes(lambda: given.grid(5)) == 1
    assert passes(lambda: chosen.fit(X[:, :1], sample_weight=X[:, 1] ** 2)) == 1
    assert passes(lambda: chosen.grid(5)) == 1


def test_the_estimator_clones_and_pickles():
    kde = clone(KernelDensity(kernel="cosine")).fit(EVEN)
    assert_array_equal(
        pickle.loads(pickle.dumps(kde)).density(QUERIES), kde.density(QUERIES)
    )
    with pytest.raises(NotFittedError):
        clone(kde).grid(5)
    with pytest.raises(ValueError, match="the pickle is damaged"):
        pickle.loads(pickle.dumps(kde._sample).replace(b"cosine", b"bosine"))


def test_a_bad_row_is_reported_with_its_place():
    rows, weights = ROWS.copy(), WEIGHTS.copy()
    rows[317, 1], weights[405] = np.inf, -1
    bad, good = (
        da.from_array(rows, chunks=(100, 2)),
        KernelDensity(bandwidth=1.0).fit(EVEN),
    )
    place = "partition 3 of {}, which starts at row 300: the value at row 17, column 1"
    in_memory, named = (kde_rs.KernelDensity().fit(X) for X in (ROWS, FRAME))
    frame = dd.from_pandas(FRAME.assign(y=rows[:, 1]), 6)
    for work, message in [
        (lambda: KernelDensity().fit(bad), place.format("X")),
        (lambda: KernelDensity().fit(frame, sample_weight="w"), "Column 1 is 'y'"),
        (lambda: clone(good).fit(bad).score_samples(QUERIES), place.format("X")),
        (
            lambda: clone(good).fit(unknown(bad)).grid(4, (0, 1)),
            "partition 3 of X: .* row 17",
        ),
        (
            lambda: KernelDensity().fit(EVEN, sample_weight=weights),
            "partition 4 .* weight of row 5",
        ),
        (lambda: good.score_samples(bad).compute(), place.format("the queries")),
        (lambda: good.score_samples(rows), "^the value at row 317"),
        (lambda: apply(in_memory.density, bad).compute(), place.format("X")),
        (
            lambda: apply(named.density, frame).compute(),
            r"index starts with \[300\]: the value at row 17",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            work()


@pytest.mark.parametrize(
    ("settings", "X", "weights", "message"),
    [
        ({"adaptive": True}, EVEN, None, "adaptive estimate cannot be merged"),
        ({"bandwidth": [1, 2, 3]}, EVEN, None, "3 bandwidths for 2 columns"),
        ({"kernel": "round"}, EVEN, None, "^[^:]*round"),
        ({"rtol": 5}, EVEN, None, "^the tolerance is 5"),
        ({}, EVEN[:, 0], None, "rows and columns"),
        ({}, EVEN[:0], None, "no chunk has a row"),
        ({}, EVEN, 0 * WEIGHTS, "no chunk has a row of positive weight"),
        ({}, EVEN, WEIGHTS[1:], "599 weights for 600 rows"),
        ({}, EVEN, unknown(da.from_array(WEIGHTS, 101)), "cut and filter"),
        ({}, EVEN, EVEN, "one dimension"),
        ({}, dd.from_pandas(FRAME, 2), "z", "names 'z'"),
    ],
)
def test_bad_arguments_are_refused(settings, X, weights, message):
    with pytest.raises(ValueError, match=message):
        KernelDensity(**settings).fit(X, sample_weight=weights)


LABELS = np.where(ROWS[:, 0] > 3, "right", "left")


@pytest.mark.parametrize(
    ("model", "methods"),
    [
        (kde_rs.KernelDensity(), ["score_samples", "density", "gradient"]),
        (kde_rs.KernelClassifier(bandwidth="scott"), ["predict", "predict_proba"]),
        (kde_rs.LevelSetClustering(2), ["predict"]),
        (kde_rs.NoveltyDetector(), ["predict", "decision_function", "p_values"]),
        (make_pipeline(StandardScaler(), kde_rs.NoveltyDetector()), ["predict"]),
    ],
)
def test_any_fitted_model_scores_partitions(model, methods):
    frame = dd.from_pandas(pd.DataFrame(QUERIES, columns=["x", "y"]), 3)
    for sample, X in [
        (ROWS, da.from_array(QUERIES, chunks=((9, 0, 13), 2))),
        (FRAME[["x", "y"]], frame),
    ]:
        model = clone(model).fit(sample, LABELS)
        for name in methods:
            lazy, expected = (
                apply(getattr(model, name), X),
                getattr(model, name)(X.compute()),
            )
            found = lazy.compute()
            assert (lazy.npartitions, found.shape) == (3, expected.shape)
            if X is frame:
                assert found.index.equals(frame.index.compute())
                assert np.all(lazy._meta.dtypes == found.dtypes)
            else:
                assert (lazy.dtype, lazy.shape[1:]) == (expected.dtype, found.shape[1:])
            if expected.dtype == float:
                assert_allclose(found, expected, rtol=1e-5, atol=1e-5)
            else:
                assert_array_equal(found, expected)


def test_scores_join_their_frame_and_outlast_a_refit():
    frame, kde = dd.from_pandas(FRAME, 4), kde_rs.KernelDensity().fit(FRAME)
    scored, expected = (
        frame.assign(score=apply(kde.score_samples, frame)),
        kde.score_samples(FRAME),
    )
    kde.fit(FRAME + 1)
    assert_same_logs(scored.compute()["score"], expected)


def test_a_pipeline_sees_only_real_rows_and_outlasts_a_refit():
    rows = np.exp(ROWS / 30)
    pipeline = make_pipeline(FunctionTransformer(np.log), kde_rs.KernelDensity()).fit(
        rows
    )
    lazy = apply(pipeline.score_samples, da.from_array(rows, chunks=((0, 600), 2)))
    expected = pipeline.score_samples(rows)
    pipeline.fit(2 * rows)
    assert_same_logs(lazy.compute(), expected)


def test_only_a_row_by_row_method_is_applied():
    kde = kde_rs.KernelDensity().fit(ROWS)
    for method in [
        kde,
        np.sum,
        kde.fit,
        kde.score,
        kde.climb,
        KernelDensity().fit(EVEN).density,
    ]:
        with pytest.raises(TypeError):
            apply(method, EVEN)
    with pytest.raises(TypeError, match="must be a Dask array or frame"):
        apply(kde.density, ROWS)
    with pytest.raises(ValueError, match="1 features"):
        apply(kde.density, EVEN[:, :1])


def test_dask_is_needed_only_by_its_own_module():
    script = """
import sys, kde_rs
assert "dask" not in sys.modules
sys.modules["dask"] = None
import kde_rs.dask
"""
    run = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert run.stderr.splitlines()[-1].startswith("ImportError: kde_rs.dask needs Dask")

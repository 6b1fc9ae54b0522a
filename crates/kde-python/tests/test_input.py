"""The forms that points and settings can take."""

import tracemalloc
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from kde_rs import KernelDensity
from support import ESTIMATORS, answers, blobs, column, gaussian_log_density, normals

# Small whole numbers, which every numeric type holds exactly.
WHOLE = np.random.default_rng(1).integers(0, 20, (40, 3)).astype(float)


def misaligned(X):
    moved = np.frombuffer(b"\0" + X.tobytes(), float, offset=1).reshape(X.shape)
    assert not moved.flags.aligned
    return moved


def field_of_records(X):
    records = np.zeros(X.shape, [("flag", "u1"), ("value", "f8")])
    records["value"] = X
    return records["value"]


def frame(X):
    return pd.DataFrame(X, columns=list("abc"))


FORMS = {
    "column-major": np.asfortranarray,
    "rows reversed": lambda X: X[::-1].copy()[::-1],
    "columns reversed": lambda X: X[:, ::-1].copy()[:, ::-1],
    "strided": lambda X: X.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "misaligned": misaligned,
    "field of records": field_of_records,
    "read-only": lambda X: np.frombuffer(X.tobytes()).reshape(X.shape),
    "nothing masked": np.ma.array,
    "lists": np.ndarray.tolist,
    "tuples": lambda X: tuple(map(tuple, X)),
    "list of arrays": list,
    "decimals": lambda X: [[Decimal(x) for x in row] for row in X],
    "pandas": frame,
    "pandas unnamed": pd.DataFrame,
    "pandas mixed": lambda X: frame(X).astype(
        {"a": "Int64", "b": "Float32", "c": "u1"}
    ),
    "pandas on arrow": lambda X: frame(X).astype("int32[pyarrow]"),
    "polars": lambda X: pl.DataFrame(X).cast({"column_0": pl.Int16}),
} | {
    kind: lambda X, kind=kind: X.astype(kind)
    for kind in [">f8", "<f8", "f2", "f4", "g", "i1", ">i4", "i8", "u1", "u8", "O"]
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("rows", [1, 40])
def test_every_form_gives_the_same_bits(form, rows):
    expected = KernelDensity().fit(WHOLE).score_samples(WHOLE[:rows])
    found = KernelDensity().fit(form(WHOLE)).score_samples(form(WHOLE[:rows]))
    assert_array_equal(found, expected)


def test_flags_broadcasts_and_weights_of_any_form():
    flags, weights = WHOLE > 9, WHOLE[:, 0]
    queries = np.broadcast_to([0.0, 1.0, 1.0], (5, 3))
    expected = gaussian_log_density(flags.astype(float), queries, 0.5, weights)
    for given in [weights, weights.astype(">i2"), list(weights), pl.Series(weights)]:
        kde = KernelDensity(bandwidth=0.5).fit(flags, sample_weight=given)
        assert_allclose(kde.score_samples(queries), expected, atol=1e-6)


def test_one_weight_stands_for_all():
    assert_allclose(KernelDensity().fit(WHOLE, sample_weight=2).effective_size_, 40)


BIG = 2**53 + 1

REFUSED = [
    (np.ma.masked_equal([[1.0], [-999.0]], -999), "masked"),
    (list(np.ma.masked_equal([[1.0], [-999.0]], -999)), "masked"),
    ([[1j], [2]], "Complex"),
    (pd.DataFrame({"z": [1j, 2]}), "column 'z' of X is complex"),
    (np.array([[0], [BIG]]), f"integer {BIG}"),
    (np.array([[0], [-BIG]]), f"integer -{BIG}"),
    (np.array([[0], [2**64 - 1]], "u8"), "would round"),
    ([[0.5], [BIG]], f"integer {BIG}"),
    ([[0], [10**400]], "must hold numbers"),
    (pd.DataFrame({"x": [0.5, 1], "t": [0, BIG]}), "column 't' of X has the integer"),
    (pl.DataFrame({"x": [0.5, 1], "t": [0, BIG]}), "column 't' of X has the integer"),
    (np.array([["2020-01-01"], ["NaT"]], "M8[D]"), "datetime64"),
    (pd.DataFrame({"t": pd.date_range("2020", periods=2, tz="UTC")}), "datetime64"),
    ([[np.datetime64("NaT")], [1.5]], "datetime64"),
    ([[np.timedelta64(1, "s")], [np.timedelta64(1, "ms")], [1.5]], "timedelta64"),
    ([np.array([7], "m8[ns]"), np.array([1.5])], "timedelta64"),
    ([pd.Series([7], dtype="M8[ns]"), [1.5]], "datetime64"),
    (np.array([[np.timedelta64(7, "ns")], [1.5]], object), "timedelta64"),
    (pd.DataFrame({"t": [np.timedelta64(7, "ns"), 1.5]}), "column 't' of X holds"),
    ([[pd.NaT], [1.5]], "holds NaT"),
    ([[date(2020, 1, 1)], [1.5]], "holds datetime.date"),
    ([[np.complex64(1j)], [Decimal(2)]], "Complex"),
    ([[0], [np.inf]], "row 1, column 0 is inf"),
    ([1.0, 2.0], "Reshape your data"),
    (np.zeros((2, 1, 1)), "dim 3"),
    ([[1, 2], [3]], "inhomogeneous"),
]


@pytest.mark.parametrize(("X", "message"), REFUSED)
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_input_that_would_mislead_is_refused(X, message):
    with pytest.raises(ValueError, match=message):
        KernelDensity(bandwidth=1.0).fit(X)
    with pytest.raises(ValueError, match=message):
        KernelDensity(bandwidth=1.0).fit([[0.0]]).score_samples(X)


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"x": [1, None]}, dtype="Int64"),
        pd.DataFrame({"x": [True, None]}, dtype="boolean"),
        pl.DataFrame({"x": [1, None]}),
    ],
)
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_a_null_in_a_query_is_a_gap(X):
    kde = KernelDensity(bandwidth=1.0).fit([[0.0]])
    assert_allclose(kde.score_samples(X), [kde.score_samples([[1.0]])[0], 0])


@pytest.mark.filterwarnings("ignore:X has feature names")
def test_text_in_a_numeric_column_is_refused():
    kde = KernelDensity(bandwidth=1.0).fit([[0.0]])
    with pytest.raises(ValueError, match="column 'kind' of X must hold numbers"):
        kde.score_samples(pd.DataFrame({"kind": ["a", "b"]}))


def test_large_integers_that_are_exact_are_taken():
    X = np.array([[2**60], [2**60 + 256]])
    found = KernelDensity(bandwidth=256).fit(X).score_samples(X)
    assert_allclose(found, gaussian_log_density(column(0, 256), column(0, 256), 256))


def test_sparse_input_says_how_to_convert_it():
    with pytest.raises(TypeError, match="toarray"):
        KernelDensity().fit(sparse.csr_array(WHOLE))


@pytest.mark.parametrize("view", [np.asarray, np.ma.array])
def test_contiguous_queries_and_their_results_are_not_copied(view):
    kde, queries = KernelDensity().fit(normals(50, 2)), view(normals(200_000, 2))
    tracemalloc.start()  # It sees NumPy's allocations, and not the extension's.
    try:
        logs = kde.score_samples(queries)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < logs.nbytes / 10
    assert logs.flags.writeable


def test_a_model_keeps_its_own_rows():
    X = column(0, 1, 3)
    kde = KernelDensity(bandwidth=1.0).fit(X)
    X += 100
    assert_allclose(kde.density([[1]]), 0.231634657145, rtol=1e-6)


@pytest.mark.parametrize("make", ESTIMATORS)
def test_no_queries_give_no_answers(make):
    X, y = blobs()
    assert len(answers(make().fit(X, y), X[:0])) == 0


@pytest.mark.parametrize("make", ESTIMATORS)
@pytest.mark.parametrize("labels", [["a", "b"], [7, 3], ["a", 3]])
def test_reordered_and_other_columns_are_refused(make, labels):
    X, y = blobs()
    table = pd.DataFrame(X, columns=labels)
    estimator = make().fit(table, y)
    assert_array_equal(answers(estimator, table), answers(make().fit(X, y), X))
    with pytest.raises(ValueError, match="order"):
        answers(estimator, table[labels[::-1]])
    with pytest.raises(ValueError, match="(?i)unseen|has the columns"):
        answers(estimator, table.set_axis([2 * label for label in labels], axis=1))


def test_plain_arrays_still_get_scikit_learns_checks():
    kde = KernelDensity().fit(frame(WHOLE))
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        kde.score_samples(WHOLE)
    assert not hasattr(kde.fit(WHOLE), "feature_names_in_")
    with pytest.warns(UserWarning, match="fitted without feature names"):
        kde.score_samples(frame(WHOLE))
    with pytest.raises(ValueError, match="X has 2 features"):
        kde.score_samples(np.zeros((1, 2)))


def test_settings_name_a_frames_columns():
    table = frame(WHOLE)
    by_name = KernelDensity(
        bandwidth={"c": 3, "a": 1, "b": 2},
        bounds={"b": (0, None)},
        periods={"c": (0, 20)},
    )
    by_place = KernelDensity(
        bandwidth=[1, 2, 3], bounds=[None, (0, np.inf), None], periods={2: (0, 20)}
    )
    expected = by_place.fit(WHOLE).score_samples(WHOLE)
    assert_array_equal(by_name.fit(table).score_samples(table), expected)


def test_a_series_or_frame_of_bandwidths_goes_by_its_labels():
    table = frame(WHOLE)
    shuffled = table[["c", "a", "b"]]
    widths = KernelDensity(bandwidth=shuffled.std()).fit(table).bandwidth_
    assert_allclose(widths, table.std())
    matrix = KernelDensity(bandwidth=shuffled.cov()).fit(table).bandwidth_
    assert_allclose(matrix, table.cov())


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"bandwidth": -1}, "the bandwidth of column 0 is -1.0; it must be positive"),
        ({"bandwidth": "wide"}, "`wide` is not a bandwidth"),
        ({"bandwidth": True}, "bandwidth must be a rule"),
        ({"bandwidth": [1, 2]}, "2 bandwidths for 3 columns"),
        ({"bandwidth": -np.eye(3)}, "not positive definite"),
        ({"bandwidth": {"a": 1}}, "no value for the column 'b'"),
        ({"bandwidth": {"a": 1, 0: 1}}, "names a column twice"),
        ({"kernel": "square"}, "square"),
        ({"rtol": -1}, "the tolerance is -1.0"),
        ({"rtol": "small"}, "rtol must be a number"),
        ({"bounds": {"d": (0, 1)}}, "bounds names the column 'd'"),
        ({"bounds": {-1: (0, 1)}}, "bounds names the column -1"),
        ({"bounds": {"b": (5, None)}}, "(?s)outside the bounds.*Column 1 is 'b'"),
        ({"bounds": (np.timedelta64(0, "ns"), None)}, "bounds must be a number"),
        ({"bandwidth": [np.timedelta64(1, "ns"), 1.5, 1]}, "holds timedelta64"),
        ({"bounds": [(0, 20)]}, "a pair for each of the 3 columns"),
        ({"periods": {"a": 24}}, "periods must hold pairs"),
        ({"periods": (0, None)}, "a period must be finite"),
        ({"periods": (0, 20), "bounds": {"b": (0, 20)}}, "'b' has both"),
        ({"adaptive": "yes"}, "adaptive must be True, False or factors"),
        ({"adaptive": [1, 2]}, "2 bandwidth factors for 40 rows"),
    ],
)
@pytest.mark.parametrize("make", ESTIMATORS)
def test_a_bad_setting_is_a_value_error_that_names_it(make, parameters, message):
    with pytest.raises(ValueError, match=message):
        make(**parameters).fit(frame(WHOLE), np.arange(40) % 2)


@pytest.mark.parametrize("make", ESTIMATORS)
def test_an_error_has_its_column_as_data(make):
    for parameters, at in [({"bounds": {"b": (5, None)}}, 1), ({"rtol": -1}, None)]:
        with pytest.raises(ValueError) as caught:
            make(**parameters).fit(frame(WHOLE), np.arange(40) % 2)
        assert caught.value.column == at


def test_float32_queries_are_converted_in_blocks():
    rows = normals(50, 64)
    queries = np.random.default_rng(2).standard_normal((300_000, 64), np.float32)
    kde = KernelDensity(bandwidth=1.0).fit(rows)
    tracemalloc.start()
    logs = kde.score_samples(queries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < queries.nbytes
    assert_allclose(logs[::997], kde.score_samples(queries[::997].astype(float)), 1e-6)
    queries[250_000, 3] = np.inf
    with pytest.raises(ValueError, match="row 250000"):
        kde.score_samples(queries)

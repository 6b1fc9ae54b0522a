"""Pickles and copies. Running this file adds this version's pickles to `pickles/`."""

import copy
import pickle
import struct
import zlib
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal

import kde_rs
from kde_rs import KernelClassifier, KernelDensity, LevelSetClustering
from kde_rs._checksum import verified
from support import ESTIMATORS, answers, blobs

FOLDER = Path(__file__).parent / "pickles"


def table(seed):
    return pd.DataFrame(blobs(30, seed)[0], columns=["x", "y"])


def fitted(make):
    labels = np.array(["left", "right"])[blobs(30)[1]]
    estimator = make(bounds={"x": (-10, None)})
    return estimator.fit(table(0), labels, sample_weight=np.linspace(1, 2, 30))


@pytest.mark.parametrize("make", ESTIMATORS)
def test_a_copy_gives_the_same_bits(make):
    estimator = fitted(make)
    protocols = range(pickle.HIGHEST_PROTOCOL + 1)
    loaded = [pickle.loads(pickle.dumps(estimator, protocol)) for protocol in protocols]
    for other in [*loaded, copy.deepcopy(estimator)]:
        assert_array_equal(answers(other, table(1)), answers(estimator, table(1)))
        assert other.get_params() == estimator.get_params()
        assert other.repairs_ == estimator.repairs_


@pytest.mark.parametrize("make", ESTIMATORS)
def test_every_releases_pickles_still_open(make):
    paths = list(FOLDER.glob(f"{make.__name__}-*.pickle"))
    assert paths
    for path in paths:
        estimator, queries, expected = pickle.loads(path.read_bytes())
        assert estimator.get_params().keys() == make().get_params().keys()
        found = answers(estimator, pd.DataFrame(queries, columns=["x", "y"]))
        assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("make", ESTIMATORS)
def test_a_record_of_an_unknown_version_is_refused(make):
    kind, (record, _, *rest) = fitted(make)._model.__reduce__()
    assert b"kde/1" in record
    record = record.replace(b"kde/1", b"kde/9")
    with pytest.raises(ValueError, match="from a newer kde_rs.*kde/9"):
        kind(record, zlib.crc32(record), *rest)


def assert_no_flip_loads(saved, part):
    """Flips one bit in each byte of that part of the pickle, in turn."""
    start = saved.index(part)
    for at in range(start, start + len(part)):
        damaged = bytearray(saved)
        damaged[at] ^= 1 << at % 7  # The eighth bit would make text invalid.
        with pytest.raises(ValueError, match="the pickle is damaged"):
            pickle.loads(damaged)


@pytest.mark.parametrize("make", ESTIMATORS)
def test_a_flipped_bit_in_the_model_or_a_parameter_is_an_error(make):
    estimator = fitted(make)
    saved = pickle.dumps(estimator)
    record = estimator._model.__reduce__()[1][0]
    for part in [record, b"n_features_in_", struct.pack(">d", estimator.rtol)]:
        assert_no_flip_loads(saved, part)


def test_a_flipped_bit_in_a_label_is_an_error():
    classifier, clustering = fitted(KernelClassifier), fitted(LevelSetClustering)
    assert_no_flip_loads(pickle.dumps(clustering), clustering.labels_.tobytes())
    assert_no_flip_loads(pickle.dumps(classifier), classifier.classes_.tobytes())
    named = KernelDensity().fit(table(0).rename(columns={"x": "height"}))
    assert_no_flip_loads(pickle.dumps(named), b"height")


def test_the_checksum_of_attributes_never_changes():
    state = {
        "plain": [None, True, -3, 0.1, "é", b"b", range(2), {("a", 1): (0, None)}],
        "arrays": [np.array([[1, 2]], ">i4"), np.array(["ab"]), np.float32(0.5)],
        "objects": np.array(["x", 1], object),
    }
    assert verified(state, 2008673839) is state


def test_the_checksum_allows_what_pickling_allows(tmp_path):
    """Here: byte orders, memory maps, pandas and the cycle that a routing request makes."""
    widths, factors = pd.Series({"y": 30.0, "x": 1.0}), np.ones(30, ">f4")
    with sklearn.config_context(enable_metadata_routing=True):
        estimator = LevelSetClustering(bandwidth=widths, adaptive=factors)
        estimator.set_fit_request(sample_weight=True).fit(table(0))
    joblib.dump(estimator, tmp_path / "model")
    for other in [
        pickle.loads(pickle.dumps(estimator)),
        copy.deepcopy(estimator),
        joblib.load(tmp_path / "model"),
        joblib.load(tmp_path / "model", mmap_mode="r"),
    ]:
        assert_array_equal(other.predict(table(0)), estimator.labels_)


if __name__ == "__main__":
    for make in ESTIMATORS:
        estimator, queries = fitted(make), table(1)[:6]
        kept = (
            estimator,
            queries.to_numpy().tolist(),
            answers(estimator, queries).tolist(),
        )
        with open(
            FOLDER / f"{make.__name__}-{kde_rs.__version__}.pickle", "xb"
        ) as file:
            pickle.dump(kept, file)

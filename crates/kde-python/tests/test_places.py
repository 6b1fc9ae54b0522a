"""Longitudes and latitudes in the four estimators, and their regions as geopandas reads them."""

import pickle

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import sklearn.neighbors
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from kde_rs import KernelClassifier, KernelDensity, LevelSetClustering, NoveltyDetector

PLACE = ("lon", "lat")


def two_clouds(lon, lat, n=600):
    """Two clouds that lie 1000 km apart, turned so that the first is at this place."""
    rng = np.random.default_rng(0)
    y, z = rng.normal(0, 0.02, (2, n)) + [[0], [0.157]] * (np.arange(n) % 3 == 0)
    sine, cosine = np.sin(np.radians(lat)), np.cos(np.radians(lat))
    x, z = cosine - sine * z, sine + cosine * z
    lons, lats = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    return pd.DataFrame({"lat": lats, "lon": (lons + lon + 180) % 360 - 180})


@pytest.mark.parametrize("centre", [(180, -17), (30, 90), (0, 84)])
def test_no_answer_depends_on_where_the_rows_lie(centre):
    here, there, y = two_clouds(0, 0), two_clouds(*centre), np.arange(600) % 3 == 0
    for kind, method, error in [
        (KernelDensity, "score_samples", 0.1),
        (NoveltyDetector, "p_values", 0.02),
        (KernelClassifier, "predict", 0),
        (LevelSetClustering, "predict", 0),
    ]:
        fitted = [clone(kind(geographic=PLACE)).fit(X, y) for X in (here, there)]
        loaded = pickle.loads(pickle.dumps(fitted[1]))
        answers = getattr(fitted[0], method)(here), getattr(loaded, method)(there)
        assert_allclose(*np.asarray(answers, float), atol=error)
    assert_array_equal(loaded.labels_, y)


@pytest.mark.parametrize("centre", [(180, -17), (30, 90), (0, 84), (10, 50)])
def test_regions_are_valid_and_hold_their_mass(centre):
    X = two_clouds(*centre)
    kde = KernelDensity(geographic=PLACE).fit(X)
    regions = gpd.GeoDataFrame.from_features(kde.regions([0.5, 0.95]), crs=4326)
    lat, lon = kde.sample(20_000, 0).T
    for region in regions.itertuples():
        assert region.geometry.is_valid
        inside = gpd.points_from_xy(lon, lat).within(region.geometry)
        assert inside.mean() == pytest.approx(region.mass, abs=0.015)
    equal_area = regions.segmentize(0.1).to_crs("+proj=cea +R=6371008.8")
    assert_allclose(regions["area_km2"], equal_area.area / 1e6, rtol=1e-3)
    assert kde.grid(300).mass == pytest.approx(1, abs=1e-3)

    clusters = LevelSetClustering(geographic=PLACE).fit(X).regions()
    outlines = gpd.GeoDataFrame.from_features(clusters)
    assert outlines["cluster"].tolist() == [0, 1]
    assert outlines.is_valid.all()


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "exponential"])
def test_haversine_is_scikit_learns_for_a_small_bandwidth(kernel):
    X = np.radians(two_clouds(180, 60).to_numpy())
    settings = {"metric": "haversine", "bandwidth": 0.01, "kernel": kernel}
    theirs = sklearn.neighbors.KernelDensity(**settings).fit(X)
    ours = KernelDensity(**settings).fit(X)
    assert_allclose(ours.score_samples(X), theirs.score_samples(X), atol=1e-3)
    assert ours.bandwidth_ == 0.01
    with pytest.raises(ValueError, match="swapped"):
        ours.fit(X[:, ::-1])


def test_other_columns_and_gaps_stand_beside_a_place():
    X = two_clouds(180, -17).assign(
        kind=["a", "b", "b"] * 200, hour=np.arange(600) % 24
    )
    X.loc[::50, "lon"] = X.loc[7, "hour"] = np.nan
    settings, y = {"geographic": PLACE, "periods": {"hour": (0, 24)}}, X["kind"] == "a"
    kde = KernelDensity(**settings).fit(X)
    assert np.isfinite(kde.score_samples(X)).all()
    of_place = kde.conditional({"kind": "a"}).marginal(PLACE)
    assert of_place.geographic == PLACE
    assert_allclose(of_place.modes().points[0] % 360, [180, 352], atol=1)
    assert NoveltyDetector(**settings).fit_predict(X).mean() > 0.85
    assert KernelClassifier(**settings).fit(X, y).score(X, y) == 1
    assert LevelSetClustering(**settings).fit(X).n_clusters_ == 2


def test_a_plot_has_the_longitude_across_and_true_shapes():
    ax = (
        KernelDensity(geographic=PLACE)
        .fit(two_clouds(10, 55.5))
        .plot(Figure().subplots())
    )
    assert (ax.get_xlabel(), ax.get_aspect()) == ("lon", pytest.approx(2, rel=0.03))


@pytest.mark.parametrize("kernel", ["tophat", "triangular"])
def test_the_regions_of_a_kernel_with_corners_are_valid(kernel):
    kde = KernelDensity(geographic=PLACE, kernel=kernel, bandwidth=40)
    regions = kde.fit(two_clouds(180, -17)).regions([0.25, 0.5, 0.75, 0.9, 0.95])
    assert gpd.GeoDataFrame.from_features(regions).is_valid.all()

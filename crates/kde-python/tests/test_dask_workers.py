"""`kde_rs.dask` on a cluster of worker processes, one of which is killed."""

import os
from collections import Counter

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import kde_rs
from kde_rs.dask import KernelDensity, apply

PARTITIONS, LENGTH = 24, 500
ROWS = np.random.default_rng(0).standard_t(5, size=(PARTITIONS * LENGTH, 2))
QUERIES = np.vstack([ROWS[:50] + 0.1, [[60, 0], [-1000, 1e5]]])

# Each side is within 1e-6 of the exact sum.
BOTH = 2e-6


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            # Even with no dashboard, the scheduler would take a fixed port for its status.
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path_factory.mktemp("workers"),
        ) as cluster,
        Client(cluster, timeout=300) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def expected():
    return kde_rs.KernelDensity(bandwidth="auto").fit(ROWS)


def assert_same_points(kde, expected, queries=QUERIES):
    found = np.asarray(kde.score_samples(queries))
    assert_allclose(found, expected.score_samples(QUERIES), rtol=1e-14, atol=BOTH)
    assert found[-1] < -1e9


def assert_same_grid(kde, expected):
    (axes, values), grid = kde.grid(40), expected.grid(40)
    assert_allclose(axes, grid.axes, rtol=0)
    assert_allclose(values, grid.values, rtol=BOTH, atol=BOTH * 1e-6 * values.max())


def test_workers_give_the_single_process_result(client, expected):
    kde = KernelDensity().fit(da.from_array(ROWS, chunks=(LENGTH, 2)))
    assert_allclose(kde.bandwidth_, expected.bandwidth_, rtol=0)
    assert_same_points(kde, expected)
    assert_same_points(kde, expected, da.from_array(QUERIES, chunks=(20, 2)))
    assert_same_grid(kde, expected)


def test_a_model_reaches_each_worker_once(client, expected):
    class Traced:
        """Says which copy of itself answers, in which process."""

        def trace(self, rows):
            name = vars(self).setdefault(f"in {os.getpid()}", os.urandom(4))
            return np.full((len(rows), 2), [os.getpid(), int.from_bytes(name)])

    X = da.from_array(ROWS, chunks=(LENGTH, 2))
    copies = np.unique(apply(Traced().trace, X).compute(), axis=0)
    assert len(copies) == len(set(copies[:, 0]))
    assert set(copies[:, 0]) <= set(client.run(os.getpid).values())
    found = apply(expected.score_samples, X).compute()
    assert_allclose(found, expected.score_samples(ROWS), rtol=0, atol=BOTH)


def test_weights_and_answers_keep_their_rows_through_a_shuffle(client):
    table = pd.DataFrame({"k": np.arange(900) % 7, "x": ROWS[:900, 0]})
    table["w"] = np.exp(table["x"])
    expected = kde_rs.KernelDensity(bandwidth=0.3).fit(table[["x"]], None, table["w"])
    frame = dd.from_pandas(table, 4).set_index("k")
    kde = KernelDensity(bandwidth=0.3).fit(frame[["x"]], sample_weight=frame["w"])
    found = frame.assign(
        merged=kde.score_samples(frame[["x"]]),
        applied=apply(expected.score_samples, frame[["x"]]),
    ).compute()
    for name in ["merged", "applied"]:
        logs = expected.score_samples(found[["x"]])
        assert_allclose(found[name], logs, rtol=0, atol=BOTH)


def test_a_worker_may_be_killed_midway(client, expected, tmp_path):
    log, victim, rows = tmp_path / "reads", tmp_path / "victim", ROWS

    def read(number):
        """Kills the first worker that is asked for a partition after half were read."""
        with log.open("a") as file:
            file.write(f"{number} {os.getpid()}\n")
        if len(log.read_text().splitlines()) > PARTITIONS // 2:
            try:
                with victim.open("x") as file:
                    file.write(str(os.getpid()))
            except FileExistsError:
                pass
            else:
                psutil.Process().kill()
        return rows[number * LENGTH :][:LENGTH]

    task = dask.delayed(read)
    X = da.concatenate(
        [da.from_delayed(task(at), (LENGTH, 2), float) for at in range(PARTITIONS)]
    )
    kde = KernelDensity()
    for work in [
        lambda: assert_allclose(kde.fit(X).bandwidth_, expected.bandwidth_, rtol=0),
        lambda: assert_same_points(kde, expected),
        lambda: assert_same_grid(kde, expected),
    ]:
        before = set(client.run(os.getpid).values())
        work()
        killed, reads = (
            victim.read_text(),
            [line.split() for line in log.read_text().splitlines()],
        )
        last = [number for number, process in reads if process == killed][-1]
        assert Counter(number for number, _ in reads)[last] > 1
        client.wait_for_workers(2)
        assert before - set(client.run(os.getpid).values()) == {int(killed)}
        log.unlink()
        victim.unlink()

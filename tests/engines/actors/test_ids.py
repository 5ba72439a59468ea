import numpy as np
import pytest

from simulator.engines.actors.ids import Draw, zipf_ids
from simulator.model.lookup import Lookup


@pytest.mark.parametrize("exponent", [1e-9, 0.5, 1, 1 + 1e-12, 1.1, 3, 50])
@pytest.mark.parametrize("rows", [1, 2, 30])
def test_zipf_ids_follow_the_distribution(rows, exponent):
    draws = 200_000
    counts = np.bincount(zipf_ids(np.random.default_rng(0), draws, rows, exponent), minlength=rows)
    chances = np.arange(1.0, rows + 1) ** -exponent
    expected = draws * chances / chances.sum()
    assert counts.sum() == draws
    assert np.all(np.abs(counts - expected) <= 4 * np.sqrt(expected) + 1)


def test_zipf_ids_reach_the_tail_of_a_huge_table():
    ids = zipf_ids(np.random.default_rng(0), 100_000, 10**12, 1.0)
    harmonic = lambda n: np.log(n) + np.euler_gamma  # noqa: E731
    assert np.mean(ids >= 10**9) == pytest.approx(1 - harmonic(1e9) / harmonic(1e12), abs=0.01)


def test_ids_are_new_for_each_seed_worker_step_and_table_and_otherwise_repeat():
    def ids(seed=0, worker=0, step=0, variable=0):
        return tuple(Draw(variable, Lookup(20), rows=1000, shards=1).ids(seed, worker, step))

    assert len({ids(), ids(), ids(seed=1), ids(worker=1), ids(step=1), ids(variable=1)}) == 5

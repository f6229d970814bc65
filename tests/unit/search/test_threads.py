"""The multivariate search gives one answer on any number of threads."""

import threading
from unittest.mock import Mock

import numpy as np
import pytest

from askfit import SymbolicRegressor
from askfit.dataset import Dataset
from askfit.fit.options import Options
from askfit.search.interface import SearchConfig
from askfit.search.multivariate.local_search import LocalSearch
from askfit.search.multivariate.lookahead import Lookahead
from askfit.search.multivariate.searcher import MultivariateSearcher

X = np.random.default_rng(0).uniform(1, 4, (60, 3))
LAW = np.sin(X[:, 0] - X[:, 1]) / (1 + X[:, 2] ** 2) + np.log(X[:, 1] + X[:, 2])


def ranking(y, **config):
    data = Dataset.of(X, y)
    searcher = MultivariateSearcher(SearchConfig(effort=0.3, **config), data.ends, np.arange(3))
    with np.errstate(all="ignore"):
        return [(c.key, c.description_length) for c in searcher.search(data).candidates]


@pytest.mark.parametrize("noise", [0, 0.02])
def test_every_candidate_is_the_same_on_any_number_of_threads(noise, monkeypatch):
    y, run, names = np.random.default_rng(1).normal(LAW, noise), LocalSearch.run, set()
    alone = ranking(y)
    monkeypatch.setattr(LocalSearch, "run", lambda s: (names.add(threading.get_ident()), run(s)))
    assert ranking(y, threads=2) == ranking(y, threads=5) == alone
    assert len(alone) > 20 and len(names) > 2


def test_a_search_that_fails_early_raises_only_at_its_own_turn():
    begun, failed = threading.Event(), threading.Event()

    def fail():
        failed.set()
        raise ValueError("turn 2")

    searches = {1: Mock(run=lambda: (begun.set(), failed.wait(10))), 2: Mock(run=fail)}
    with Lookahead(searches.get, threads=2) as lookahead:
        lookahead.advance(1)
        begun.wait(10)
        assert lookahead.result(1) is searches[1] and failed.is_set()
        with pytest.raises(ValueError, match="turn 2"):
            lookahead.result(2)


def test_an_interrupted_search_leaves_no_thread_running():
    def interrupt(fraction):
        raise KeyboardInterrupt

    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        ranking(LAW, threads=3, report_progress=interrupt)
    assert threading.active_count() == before


@pytest.mark.parametrize(("jobs", "threads"), [(1, 1), (3, 3), (99, 8), (-1, 8), (-2, 7), (-99, 1)])
def test_jobs_are_counted_as_in_scikit_learn(jobs, threads, monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_DEFAULT_NUM_THREADS", 8)
    assert Options(jobs=jobs).threads == threads


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_a_number_of_jobs_that_means_nothing_is_refused(n_jobs):
    with pytest.raises(ValueError, match="number of jobs"):
        SymbolicRegressor(n_jobs=n_jobs).fit(X, LAW)

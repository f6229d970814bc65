import time
from itertools import accumulate

import pytest
from torch.profiler import profile

from askfit.nets.checkpoint import ResumeFile
from askfit.nets.equations import decoding as batches
from askfit.nets.equations.beam_search import distinct_candidates
from askfit.nets.equations.decoding import write_texts
from askfit.nets.layers import as_points
from askfit.nets.training import Run
from askfit.studies.quosr.nesymres import new_nesymres
from askfit.studies.quosr.regressors import new_symbolicgpt
from support.configs import load_config
from support.networks import CPU, equations, trained


def peak_bytes(work):
    with profile(profile_memory=True) as profiler:
        work()
    events = [e for e in profiler.profiler.kineto_results.events() if e.name() == "[memory]"]
    return max(accumulate(e.nbytes() for e in sorted(events, key=lambda e: e.start_ns())))


@pytest.mark.parametrize("regressor", ["symbolicgpt", "nesymres"])
def test_a_beam_search_that_never_ends_stays_within_the_memory_at_hand(monkeypatch, regressor):
    quosr = load_config("demo").quosr
    if regressor == "symbolicgpt":
        network = new_symbolicgpt(quosr.model, Run(0, CPU)).eval()
    else:
        network = new_nesymres(quosr.nesymres.model, Run(0, CPU)).eval()
    cases, free = equations("evolution", 6), 24 * batches.bytes_per_sequence(network)

    def search():
        distinct_candidates(network, as_points(cases.x, cases.y), 8, lambda text: None)

    assert peak_bytes(search) > free
    monkeypatch.setattr(batches, "free_gpu_bytes", lambda device: free)
    assert free / 4 < peak_bytes(search) < batches.SHARE_OF_FREE_MEMORY * free


def test_smaller_batches_write_the_same(monkeypatch):
    cases = equations("evolution", 6)

    def written():
        points = as_points(cases.x, cases.y)
        return write_texts(trained(), points), distinct_candidates(trained(), points, 3, str)

    together = written()
    monkeypatch.setattr(batches, "free_gpu_bytes", lambda device: 0)
    assert written() == together


def test_a_large_state_is_saved_less_often_but_within_the_time_limit(tmp_path):
    def is_due(minutes, **options):
        since = time.monotonic() - 60 * minutes
        resume = ResumeFile(tmp_path / "state", "key", 300, _last_save=since, **options)
        return resume.is_due(), resume.is_due(state_bytes=2e9)

    assert [is_due(4), is_due(6), is_due(21)] == [(False, False), (True, False), (True, True)]
    assert is_due(4, longest_interval=180) == (True, True)

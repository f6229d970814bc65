"""Decoding splits its work into batches that fit in memory, without changing its results."""

from itertools import accumulate

import pytest
from torch.profiler import profile

from askfit.nets.equations import decoding
from askfit.nets.equations.beam_search import distinct_candidates
from askfit.nets.equations.decoding import write_texts
from askfit.nets.equations.set_transformer import new_nesymres
from askfit.nets.layers import as_points
from askfit.nets.training import Run
from askfit.studies.quosr.regressors import new_symbolicgpt
from support.configs import load_config
from support.networks import CPU, equations, trained


def peak_bytes(work):
    with profile(profile_memory=True) as profiler:
        work()
    events = [e for e in profiler.profiler.kineto_results.events() if e.name() == "[memory]"]
    return max(accumulate(e.nbytes() for e in sorted(events, key=lambda e: e.start_ns())))


@pytest.mark.parametrize("regressor", ["symbolicgpt", "nesymres"])
def test_a_beam_search_that_never_ends_stays_within_the_free_memory(monkeypatch, regressor):
    quosr = load_config("demo").quosr
    if regressor == "symbolicgpt":
        network = new_symbolicgpt(quosr.model, Run(0, CPU)).eval()
    else:
        network = new_nesymres(quosr.nesymres.model, Run(0, CPU)).eval()
    cases, free = equations("evolution", 6), 24 * decoding.bytes_per_sequence(network)

    def search():
        distinct_candidates(network, as_points(cases.x, cases.y), 8, lambda text: None)

    assert peak_bytes(search) > free
    monkeypatch.setattr(decoding, "free_gpu_bytes", lambda device: free)
    assert free / 4 < peak_bytes(search) < decoding.FREE_MEMORY_FRACTION * free


def test_smaller_batches_generate_the_same_texts(monkeypatch):
    cases = equations("evolution", 6)

    def generate():
        points = as_points(cases.x, cases.y)
        return write_texts(trained(), points), distinct_candidates(trained(), points, 3, str)

    together = generate()
    monkeypatch.setattr(decoding, "free_gpu_bytes", lambda device: 0)
    assert generate() == together

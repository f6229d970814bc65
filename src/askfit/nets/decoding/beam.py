"""Beam search for the likeliest formulas that really differ."""

import heapq
import math
from collections.abc import Callable, Hashable

import torch
from torch import Tensor

from askfit.nets.decoding.batches import sequences_that_fit
from askfit.nets.equations.equation_net import Cache, EquationNet
from askfit.nets.equations.vocabulary import END, START

# What a text means, or None if it is not a formula. Texts of one meaning count once.
Meaning = Callable[[str], Hashable | None]

CPU_ROWS, GPU_ROWS = 256, 4096  # the most searched together; the CPU's fit in its caches


def distinct_candidates(
    network: EquationNet, points: Tensor, count: int, meaning: Meaning
) -> list[list[str]]:
    """For each set of points, up to `count` texts, likeliest first."""
    rows = sequences_that_fit(network, GPU_ROWS if network.device.type == "cuda" else CPU_ROWS)
    sets = max(rows // count, 1)
    return [
        texts for part in points.split(sets) for texts in _search(network, part, count, meaning)
    ]


class _Finished:
    """The likeliest text of each meaning, for one set of points."""

    def __init__(self, count: int, meaning: Meaning) -> None:
        self.count, self.meaning = count, meaning
        self.found: dict[Hashable, tuple[float, str]] = {}

    def offer(self, score: float, text: str) -> None:
        if (key := self.meaning(text)) is not None:
            self.found[key] = max(self.found.get(key, (score, text)), (score, text))

    def best(self) -> list[tuple[float, str]]:
        return heapq.nlargest(self.count, self.found.values())

    def bar(self) -> float:
        """The score that a new text has to beat."""
        return self.best()[-1][0] if len(self.found) >= self.count else -math.inf


@torch.no_grad()
def _search(network: EquationNet, points: Tensor, count: int, meaning: Meaning) -> list[list[str]]:
    device, words = network.device, len(network.vocabulary)
    finished = [_Finished(count, meaning) for _ in points]
    searching = finished
    summary = network.encode(points)  # (1, sets * beams, width), with one beam to begin with
    scores = torch.zeros(len(points), 1, device=device)  # (sets, beams)
    texts = torch.full((len(points), 1), START, device=device)  # (sets * beams, length)
    cache: Cache = []
    for _ in range(network.shape.context):
        logits, cache = network.step(summary, texts[None, :, -1], cache)
        sets, beams = scores.shape
        totals = scores[..., None] + logits.log_softmax(dim=-1).view(sets, beams, words)
        ending = totals[..., END].clone()
        totals[..., [START, END]] = -math.inf
        scores, choice = totals.flatten(1).topk(min(count, beams * (words - 2)), dim=1)

        # A text ends where its ending would have made the beam.
        ends = (ending >= scores[:, -1:]).flatten().nonzero()[:, 0]
        ended = zip(
            ends.tolist(), ending.flatten()[ends].tolist(), texts[ends, 1:].tolist(), strict=True
        )
        for row, score, tokens in ended:
            searching[row // beams].offer(score, network.vocabulary.decode(tokens))

        # Scores only fall, so a set is done once its best beam is under the bar.
        leaders = scores[:, 0].tolist()
        going = [index for index, found in enumerate(searching) if leaders[index] > found.bar()]
        if not going:
            break
        searching = [searching[index] for index in going]
        scores, choice = scores[going], choice[going]
        source = (torch.tensor(going, device=device)[:, None] * beams + choice // words).flatten()
        texts = torch.cat([texts[source], (choice % words).view(-1, 1)], dim=1)
        summary, cache = summary[:, source], [past.index_select(1, source) for past in cache]
    return [[text for _, text in found.best()] for found in finished]

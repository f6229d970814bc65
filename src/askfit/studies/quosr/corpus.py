"""SymbolicGPT's corpus. Rows are filtered once, here, so every design gets the same functions."""

from collections.abc import Iterator

import numpy as np

from askfit.progress import Progress
from askfit.seeds import random_stream
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.quosr.settings import QuosrCorpus
from askfit.studies.quosr.skeletons import draw_skeleton

MAX_TEST_Y = 1000
SCORING_POINTS = 30
SKELETONS_PER_CHUNK = 80


def training_rows(settings: QuosrCorpus, seed: int, shard: int) -> Iterator[Corpus]:
    """Each skeleton has its own seed, so the shards together are the same however many they are."""
    indices = np.array_split(np.arange(settings.skeletons), settings.shards)[shard].tolist()
    progress = Progress("skeleton", len(indices))
    for start in range(0, len(indices), SKELETONS_PER_CHUNK):
        some = indices[start : start + SKELETONS_PER_CHUNK]
        streams = (random_stream(seed, "train", index) for index in some)
        chunk = Corpus.concatenate(
            [_draw(rng, settings, settings.constant_draws) for rng in streams]
        )
        yield chunk[np.isfinite(chunk.y).all(axis=1)]
        progress.update(start + len(some))


def held_out_rows(settings: QuosrCorpus, seed: int, split: str, count: int) -> Corpus:
    """One skeleton draw a row, with scoring points outside the measured range."""
    rows = []
    for index in range(count):
        rng = random_stream(seed, split, index)
        row = _draw(rng, settings, 1, SCORING_POINTS)
        while not (np.abs(row.y) <= MAX_TEST_Y).all():
            row = _draw(rng, settings, 1, SCORING_POINTS)
        rows.append(row)
    return Corpus.concatenate(rows)


def _draw(rng: np.random.Generator, settings: QuosrCorpus, rows: int, scoring: int = 0) -> Corpus:
    spread = settings.constant_range
    skeleton = draw_skeleton(rng, settings.max_depth, spread, settings.max_characters)
    constants = rng.uniform(-spread, spread, (rows, skeleton.count("C")))
    x = rng.uniform(-settings.x_limit, settings.x_limit, (rows, settings.points, 1))
    x_score = rng.uniform(settings.x_limit, settings.score_limit, (rows, scoring, 1))
    x_score *= rng.choice([-1, 1], x_score.shape)
    return Corpus.of([skeleton] * rows, [skeleton] * rows, x, constants, x_score)

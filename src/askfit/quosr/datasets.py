"""A corpus measured again under a design."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from askfit.data.corpus import Corpus
from askfit.data.designs import DESIGNS
from askfit.data.parquet import count_rows, read_chunks
from askfit.expr.program import Functions
from askfit.progress import Progress
from askfit.seeds import derive_seed, random_stream
from askfit.settings.quosr import QuosrCorpus

# Given the functions, a fixed design's x and a seed, returns the x to use.
Policy = Callable[[Functions, np.ndarray, int], np.ndarray]


def measure(
    expressions: Sequence[Path],
    design: str,
    settings: QuosrCorpus,
    seed: int,
    policy: Policy | None = None,
) -> Iterator[Corpus]:
    """Every row is kept: a point with no finite answer still costs a point, and is masked later."""
    progress, done = Progress("row", count_rows(*expressions)), 0
    rng = random_stream(seed, design)
    for chunk in read_chunks(*expressions):
        x = DESIGNS[design](rng, (len(chunk), settings.points, 1), settings.x_limit)
        if policy:
            x = policy(chunk.functions, x, derive_seed(seed, "policy", done))
        yield replace(chunk, x=x, y=chunk.functions(x))
        done += len(chunk)
        progress.update(done)

"""A corpus measured again under a design."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from askfit.progress import Progress
from askfit.seeds import derive_seed
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.common.data.experiment import Design, run_experiment
from askfit.studies.common.data.parquet import count_rows, read_chunks
from askfit.studies.quosr.settings import QuosrCorpus

ROWS_AT_ONCE = 256  # a query network holds a latent vector for every point of every row


def measure(
    expressions: Sequence[Path], design: Design, settings: QuosrCorpus, seed: int
) -> Iterator[Corpus]:
    """Every row is kept: a point with no finite answer still costs a point, and is masked later."""
    progress, done = Progress("row", count_rows(*expressions)), 0
    for chunk in read_chunks(*expressions):
        parts = []
        for start in range(0, len(chunk), ROWS_AT_ONCE):
            functions, own = (
                chunk.functions[start : start + ROWS_AT_ONCE],
                derive_seed(seed, done + start),
            )
            parts.append(run_experiment(design, functions, settings.points, settings.x_limit, own))
        x, y = map(np.concatenate, zip(*parts, strict=True))
        yield replace(chunk, x=x, y=y)
        done += len(chunk)
        progress.update(done)

"""This module generates the QUOSR study's functions, and measures them under a design.

The generator follows SymbolicGPT's. It draws a random expression tree, expands it with SymPy,
replaces its numbers by `C` to get a skeleton, and then draws new values for the constants.
Functions are filtered only once, on their first uniform points, so every design measures the same
functions.
"""

import operator
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import sympy

from askfit.progress import Progress
from askfit.seeds import derive_seed, random_stream
from askfit.studies.common.data.corpus import Corpus, count_rows, read_chunks
from askfit.studies.common.data.designs import Design, run_experiment
from askfit.studies.quosr.settings import QuosrCorpus

MAX_EXPONENT = 6
MAX_TEST_Y = 1000  # A held-out function is redrawn if a measured y is larger than this in size.
SCORING_POINTS = 30
SKELETONS_PER_CHUNK = 80
ROWS_PER_BATCH = 256  # This bounds memory: a query network holds a latent vector for every point.

_X = sympy.Symbol("x1")
_UNARY: dict[str, Callable[..., Any]] = {
    "id": lambda u: u,
    "sin": sympy.sin,
    "cos": sympy.cos,
    "exp": sympy.exp,
    "log": sympy.log,
}
_BINARY = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}
_OPERATORS = [*_UNARY, *_BINARY, "pow"]


def draw_skeleton(
    rng: np.random.Generator, max_depth: int, constant_range: float, max_characters: int
) -> str:
    """Draw a random skeleton, as infix text such as `C*sin(C*x1+C)+C`.

    An expression is redrawn if it is complex, infinite or too long, or if it contains pi or e.
    `max_depth` also bounds the time that SymPy takes to expand it.
    """
    while True:
        depth = int(rng.integers(1, max_depth + 1))
        expression = sympy.expand(_draw_expression(rng, depth, constant_range))
        if expression.has(sympy.I, sympy.pi, sympy.E, sympy.zoo, sympy.oo, -sympy.oo, sympy.nan):
            continue
        skeleton = _to_skeleton(str(expression), rng)
        if len(skeleton) <= max_characters:
            return skeleton.replace("log", "softlog")


def _draw_expression(rng: np.random.Generator, depth: int, constant_range: float) -> sympy.Expr:
    """Draw a tree of this depth with uniformly chosen operators, and leaves of the form w*x + b."""
    if depth == 0:
        weight, bias = rng.uniform(-constant_range, constant_range, 2).tolist()
        has_weight, has_bias = rng.random(2) < 0.5
        return (weight if has_weight else 1.0) * _X + (bias if has_bias else 0)
    name = _OPERATORS[rng.integers(len(_OPERATORS))]
    left = _draw_expression(rng, depth - 1, constant_range)
    if name == "pow":
        return left ** int(rng.integers(3, MAX_EXPONENT + 1))
    if name in _UNARY:
        return _UNARY[name](left)
    return _BINARY[name](left, _draw_expression(rng, depth - 1, constant_range))


def _to_skeleton(text: str, rng: np.random.Generator) -> str:
    """Turn the text of an expanded expression into a skeleton.

    SymbolicGPT's code rewrites text and not trees, and the side effects shape its corpus, so this
    does the same. For example, `C-C*x1` merges to `C*x1`, and a division by `sin(u)` becomes
    `/C*sin(u)`, which is a product.
    """
    # Replace the floats by C, and then the integers that are not exponents.
    text = re.sub(r"\d+\.\d*(e[+-]?\d+)?", "C", text.replace(" ", ""))
    text = re.sub(r"(?<!\*\*)\b\d+\b", "C", text)
    # Drop the signs, and add an offset.
    text = re.sub(r"(^|\()-", r"\1", text).replace("-", "+") + "+C"
    # Scale each function and its argument, and then merge adjacent constants.
    text = re.sub(r"(sin|cos|exp|log)\(", r"C*\1(C*", text)
    text = re.sub(r"C([+*]C)+", "C", text)
    # Redraw each exponent of 6 or more.
    return re.sub(r"(?<=\*\*)(\d\d+|[6-9])", lambda _: str(rng.integers(2, MAX_EXPONENT + 1)), text)


def training_rows(settings: QuosrCorpus, seed: int, shard: int) -> Iterator[Corpus]:
    """Yield one shard of the training set in chunks, dropping each row that has a non-finite y.

    Each skeleton has its own seed, so the whole set does not depend on the number of shards.
    """
    indices = np.array_split(np.arange(settings.skeletons), settings.shards)[shard].tolist()
    progress = Progress("skeleton", len(indices))
    for start in range(0, len(indices), SKELETONS_PER_CHUNK):
        chunk_indices = indices[start : start + SKELETONS_PER_CHUNK]
        streams = (random_stream(seed, "train", index) for index in chunk_indices)
        parts = [_draw_rows(rng, settings, rows=settings.constant_draws) for rng in streams]
        chunk = Corpus.concatenate(parts)
        yield chunk[np.isfinite(chunk.y).all(axis=1)]
        progress.update(start + len(chunk_indices))


def held_out_rows(settings: QuosrCorpus, seed: int, split: str, count: int) -> Corpus:
    """Draw a validation or test set of `count` rows, with a new skeleton for each row.

    The scoring points lie outside the measured range. The name `split` is part of the seed.
    """
    rows = []
    for index in range(count):
        rng = random_stream(seed, split, index)
        row = _draw_rows(rng, settings, rows=1, scoring_points=SCORING_POINTS)
        while not (np.abs(row.y) <= MAX_TEST_Y).all():
            row = _draw_rows(rng, settings, rows=1, scoring_points=SCORING_POINTS)
        rows.append(row)
    return Corpus.concatenate(rows)


def _draw_rows(
    rng: np.random.Generator, settings: QuosrCorpus, rows: int, scoring_points: int = 0
) -> Corpus:
    """Draw one skeleton, and then its constants and uniform points for each of `rows` rows."""
    bound = settings.constant_range
    skeleton = draw_skeleton(rng, settings.max_depth, bound, settings.max_characters)
    constants = rng.uniform(-bound, bound, (rows, skeleton.count("C")))
    x = rng.uniform(-settings.x_limit, settings.x_limit, (rows, settings.points, 1))
    x_score = rng.uniform(settings.x_limit, settings.score_limit, (rows, scoring_points, 1))
    x_score *= rng.choice([-1, 1], x_score.shape)
    return Corpus.of([skeleton] * rows, [skeleton] * rows, x, constants, x_score)


def measure(
    expressions: Sequence[Path], design: Design, settings: QuosrCorpus, seed: int
) -> Iterator[Corpus]:
    """Yield the datasets in `expressions` in chunks, with new points chosen by the design.

    Every row is kept. A point whose y is not finite still counts against the budget, and is masked
    later.
    """
    progress, done = Progress("row", count_rows(*expressions)), 0
    for chunk in read_chunks(*expressions):
        batches = []
        for start in range(0, len(chunk), ROWS_PER_BATCH):
            functions = chunk.functions[start : start + ROWS_PER_BATCH]
            batch_seed = derive_seed(seed, done + start)
            batch = run_experiment(design, functions, settings.points, settings.x_limit, batch_seed)
            batches.append(batch)
        x, y = map(np.concatenate, zip(*batches, strict=True))
        yield replace(chunk, x=x, y=y)
        done += len(chunk)
        progress.update(done)

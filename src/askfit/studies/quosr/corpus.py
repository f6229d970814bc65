"""Random skeletons, made the way SymbolicGPT's corpus was.

SymbolicGPT's corpus. Rows are filtered once, here, so every design gets the same functions.

A corpus measured again under a design.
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
    """Infix text such as `C*sin(C*x1+C)+C`. The depth bounds SymPy's work."""
    while True:
        depth = int(rng.integers(1, max_depth + 1))
        expression = sympy.expand(_draw_expression(rng, depth, constant_range))
        if expression.has(sympy.I, sympy.pi, sympy.E, sympy.zoo, sympy.oo, -sympy.oo, sympy.nan):
            continue
        skeleton = _to_skeleton(str(expression), rng)
        if len(skeleton) <= max_characters:
            return skeleton.replace("log", "softlog")


def _draw_expression(rng: np.random.Generator, depth: int, constant_range: float) -> sympy.Expr:
    if depth == 0:
        weight, bias = rng.uniform(-constant_range, constant_range, 2).tolist()
        weighted, biased = rng.random(2) < 0.5
        return (weight if weighted else 1.0) * _X + (bias if biased else 0)
    name = _OPERATORS[rng.integers(len(_OPERATORS))]
    left = _draw_expression(rng, depth - 1, constant_range)
    if name == "pow":
        return left ** int(rng.integers(3, 7))
    if name in _UNARY:
        return _UNARY[name](left)
    return _BINARY[name](left, _draw_expression(rng, depth - 1, constant_range))


def _to_skeleton(text: str, rng: np.random.Generator) -> str:
    """The original works on text, and its side effects shape the corpus, so this does too.

    `C-C*x1` merges to `C*x1`, and dividing by `sin(u)` becomes `/C*sin(u)`, a product.
    """
    text = re.sub(r"\d+\.\d*(e[+-]?\d+)?", "C", text.replace(" ", ""))
    text = re.sub(r"(?<!\*\*)\b\d+\b", "C", text)  # whole numbers, except exponents
    text = re.sub(r"(^|\()-", r"\1", text).replace("-", "+") + "+C"
    text = re.sub(r"(sin|cos|exp|log)\(", r"C*\1(C*", text)
    text = re.sub(r"C([+*]C)+", "C", text)
    return re.sub(r"(?<=\*\*)(\d\d+|[6-9])", lambda _: str(rng.integers(2, 7)), text)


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

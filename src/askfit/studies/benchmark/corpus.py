"""Random forms of the kind that science textbooks use, with constants that show their shape.

The proposer's training functions: SymbolicGPT's kind and the textbook kind, labelled by form.

A row's x holds just the two ends of its range. Training draws fresh points between them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from askfit.expr.text import to_text
from askfit.progress import Progress
from askfit.search.univariate.forms import Form, form_key, form_values, read_form, to_tree
from askfit.search.univariate.initial_guesses import POOL, PROBES, InitialGuesses
from askfit.seeds import random_stream
from askfit.studies.benchmark.settings import EngineCorpus
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.quosr.corpus import draw_skeleton
from askfit.studies.quosr.settings import QuosrCorpus

MAX_CONSTANTS = 12

# Shapes, each with how often it is drawn. P and Q stand for polynomials.
POWERS = {"x": 6, "x**2": 4, "x**3": 1.5, "1/x": 2.5, "1/x**2": 1, "sqrt(x)": 2.5, "x**C": 7}
SHAPES = POWERS | {
    # roots and logarithms
    "(C*x+C)**C": 3,
    "sqrt(P)": 2,
    "1/sqrt(P)": 1.2,
    "abs(C*x+C)": 0.5,
    "log(C*x)": 4,
    "log(P)": 3.5,
    # growth and decay
    "exp(C*x)": 10,
    "rise(C*x)": 3,
    "exp(C/x)": 1.5,
    "exp(C/(C*x+C))": 0.7,
    "exp(C*x**C)": 1.5,
    "rise(C*x**C)": 0.7,
    "1/rise(C*x)": 0.5,
    "1/rise(C/x)": 0.2,
    "rise(C*x+C)**2": 0.3,
    # ratios
    "1/(C*x+C)": 3,
    "x/(C*x+C)": 4,
    "1/(C*x+C)**2": 0.7,
    "1/Q": 2.5,
    "x/Q": 1.5,
    "P/Q": 4,
    "Q/P": 1.5,
    "1/(C*x**C+C)": 2,
    # peaks
    "gauss(C*x+C)": 6,
    "gauss(C*x)": 1.5,
    "gauss(C*log(C*x))": 0.8,
    "1/(C*(C*x+C)**2+C)": 2,
    "exp(C*abs(C*x+C))": 0.3,
    # steps
    "logistic(C*x+C)": 5,
    "tanh(C*x)": 1.2,
    "tanh(C*x+C)": 0.8,
    "atan(C*x)": 0.6,
    "atan(C*x+C)": 0.6,
    "exp(C*exp(C*x))": 1.2,
    "(C*exp(C*x)+C)**C": 0.6,
    # waves
    "sin(C*x+C)": 6,
    "sin(C*x)": 3,
    "cos(C*x)": 2,
    "sin(C*x)**2": 0.4,
    "sin(C*x)/x": 0.6,
    "sin(Q)": 0.8,
    "exp(C*x)*sin(C*x+C)": 3,
    "exp(C*x)*sin(C*x)": 1,
    "exp(C*x)*cos(C*x)": 1,
}
OUTER = {"sin": 3, "cos": 2, "exp": 3, "log": 3, "sqrt": 2, "1/": 3, "tanh": 0.5}
BASELINES = {"": 45, "+C": 42, "+C*x+C": 8, "+C*x": 3, "+Q": 2}


def draw_form(rng: np.random.Generator) -> Form:
    """A few shapes on a baseline, with every value unknown."""
    while True:
        form = read_form(_with_polynomials(_draw_text(rng), rng))
        if len(form_values(form)) <= MAX_CONSTANTS:
            return form


def _draw_text(rng: np.random.Generator) -> str:
    if rng.random() < 0.07:
        return _polynomial(rng, int(rng.integers(1, 9)))
    terms = [_draw_term(rng)]
    while len(terms) < 4 and rng.random() < 0.3:
        # Several peaks, decays or waves are as common as a mixture.
        terms.append(terms[-1] if rng.random() < 0.4 else _pick(SHAPES, rng))
    return "+".join(f"C*({term})" for term in terms) + _pick(BASELINES, rng)


def _draw_term(rng: np.random.Generator) -> str:
    shape = _pick(SHAPES, rng)
    match _pick({"plain": 80, "power": 9, "product": 6, "nested": 5}, rng):
        case "power":
            return f"({_pick(POWERS, rng)})*({shape})"
        case "product":
            return f"({_pick(SHAPES, rng)})*({shape})"
        case "nested":
            return f"{_pick(OUTER, rng)}(C*({shape}){_pick({'': 1, '+C': 1}, rng)})"
    return shape


def _with_polynomials(text: str, rng: np.random.Generator) -> str:
    for name, degrees in [("P", [1, 1, 1, 2, 2, 3]), ("Q", [2, 2, 2, 2, 3, 4])]:
        text = text.replace(name, f"({_polynomial(rng, int(rng.choice(degrees)))})")
    return text


def _polynomial(rng: np.random.Generator, degree: int) -> str:
    kept = 1.0 if rng.random() < 0.6 else 0.6
    lower = [power for power in range(degree) if rng.random() < kept] or [0]
    return "+".join(f"C*x**{power}" for power in [degree, *lower])


def _pick(weights: Mapping[str, float], rng: np.random.Generator) -> str:
    edges = np.cumsum(list(weights.values()))
    return list(weights)[int(edges.searchsorted(rng.random() * edges[-1]))]


def draw_range(rng: np.random.Generator) -> tuple[float, float]:
    """From zero, from above it, or across it."""
    lows = [0.0, rng.uniform(0.01, 0.15), rng.uniform(0.15, 0.7), -1.0, rng.uniform(-1, 0)]
    return float(rng.choice(lows, p=[0.3, 0.3, 0.17, 0.17, 0.06])), 1.0


RARITY = 0.75  # a form's rows grow as this power of its count, so that rare forms are learned too
FORMS_PER_CHUNK = 200
RANGES_PER_CHUNK = 12
ROWS_PER_RANGE = 12


class Draws:
    """What the two generators wrote."""

    def __init__(self, settings: EngineCorpus, paper: QuosrCorpus, seed: int) -> None:
        self.paper, self.rows_per_form = paper, settings.rows_per_form
        self.skeletons: defaultdict[str, list[str]] = defaultdict(list)  # by their form's key
        rng, progress = random_stream(seed, "forms"), Progress("skeleton", settings.skeletons)
        for done in range(settings.skeletons):
            text = draw_skeleton(rng, paper.max_depth, paper.constant_range, paper.max_characters)
            self.skeletons[form_key(read_form(text))].append(text)
            progress.update(done + 1)
        self.textbook = Counter(form_key(draw_form(rng)) for _ in range(settings.textbook))

    def counts(self) -> Counter[str]:
        return self.textbook + Counter({name: len(s) for name, s in self.skeletons.items()})

    def rows(self, seed: int) -> Iterator[Corpus]:
        rng, counts = random_stream(seed, "rows"), self.counts()
        names, progress = list(counts), Progress("form", len(counts))
        for start in range(0, len(names), FORMS_PER_CHUNK):
            settings = [draw_range(rng) for _ in range(RANGES_PER_CHUNK)]
            ranges = [
                (ends, InitialGuesses(np.linspace(*ends, PROBES)[:, None], rng))
                for ends in settings
            ]
            parts = []
            for name in names[start : start + FORMS_PER_CHUNK]:
                each = self.rows_per_form * counts[name] ** (RARITY - 1)
                if skeletons := self.skeletons.get(name):
                    texts = rng.choice(skeletons, math.ceil(each * len(skeletons))).tolist()
                    parts.append(self._paper_rows(name, texts, rng))
                for _ in range(math.ceil(each * self.textbook[name] / ROWS_PER_RANGE)):
                    ends, starts = ranges[rng.integers(len(ranges))]
                    parts.append(textbook_rows(read_form(name), ends, starts, ROWS_PER_RANGE, rng))
            yield Corpus.concatenate(parts)
            progress.update(min(start + FORMS_PER_CHUNK, len(names)))

    def _paper_rows(self, name: str, texts: list[str], rng: np.random.Generator) -> Corpus:
        rows, most = len(texts), max(text.count("C") for text in texts)
        constants = rng.uniform(-1, 1, (rows, most)) * self.paper.constant_range
        lows = np.where(rng.random(rows) < 0.7, -1, rng.uniform(-1, 0.3, rows))
        ends = self.paper.x_limit * np.column_stack([lows, np.ones(rows)])
        return Corpus.of([name] * rows, texts, ends[..., None], constants)


def textbook_rows(
    form: Form,
    ends: tuple[float, float],
    starts: InitialGuesses,
    rows: int,
    rng: np.random.Generator,
) -> Corpus:
    """`rows` functions of one form, with constants that show its shape between `ends`."""
    with np.errstate(all="ignore"):
        constants = starts.draw_sum(form, "group")[rng.choice(POOL, rows, replace=False)]
    x = np.tile(np.array(ends)[:, None], (rows, 1, 1))
    return Corpus.of([form_key(form)] * rows, [to_text(to_tree(form))] * rows, x, constants)

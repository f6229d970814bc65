"""Generate the library of forms, and the functions on which the proposer network is trained.

A form is a formula with `C` in place of each constant, such as `C*exp(C*x)+C`. Two generators draw
them. One is SymbolicGPT's, which QUOSR uses too. The other is defined here, and combines the shapes
that are common in science textbooks: powers, ratios, decays, peaks, steps and waves. The library is
every form that was drawn, with its count.

Each training row is one function, labelled with its form. Its `x` holds only the two ends of its
range, because training draws fresh points between them at every step.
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

MAX_CONSTANTS = 12  # A textbook form with more constants is drawn again.
MAX_TERMS = 4  # This does not count the background.

# The dictionaries below map each choice to its relative frequency. P stands for a random polynomial
# of low degree, and Q for one of at least the second degree.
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
OUTER_FUNCTIONS = {"sin": 3, "cos": 2, "exp": 3, "log": 3, "sqrt": 2, "1/": 3, "tanh": 0.5}
BACKGROUNDS = {"": 45, "+C": 42, "+C*x+C": 8, "+C*x": 3, "+Q": 2}
DEGREES = {"P": [1, 1, 1, 2, 2, 3], "Q": [2, 2, 2, 2, 3, 4]}  # Each entry is equally likely.

# A form's training rows grow as this power of its count, so that rare forms are learned too.
COUNT_EXPONENT = 0.75
FORMS_PER_CHUNK = 200  # The rows are written in chunks, which bounds the memory.
RANGES_PER_CHUNK = 12  # The textbook forms of a chunk share this many ranges of x.
ROWS_PER_RANGE = 12  # A textbook form gets this many rows each time that it picks a range.


class Draws:
    """`Draws` holds the forms that both generators drew, and makes training rows from them."""

    def __init__(self, settings: EngineCorpus, paper: QuosrCorpus, seed: int) -> None:
        """Draw the forms. `paper` holds the settings of SymbolicGPT's generator."""
        self.paper, self.rows_per_form = paper, settings.rows_per_form
        # Many of SymbolicGPT's skeletons simplify to one form, so they are listed by its key.
        self.skeletons: defaultdict[str, list[str]] = defaultdict(list)
        rng, progress = random_stream(seed, "forms"), Progress("skeleton", settings.skeletons)
        for done in range(settings.skeletons):
            text = draw_skeleton(rng, paper.max_depth, paper.constant_range, paper.max_characters)
            self.skeletons[form_key(read_form(text))].append(text)
            progress.update(done + 1)
        self.textbook = Counter(form_key(draw_form(rng)) for _ in range(settings.textbook))

    def counts(self) -> Counter[str]:
        """Return the library: how often each form was drawn, by its key."""
        return self.textbook + Counter({key: len(texts) for key, texts in self.skeletons.items()})

    def rows(self, seed: int) -> Iterator[Corpus]:
        """Yield the training functions, a chunk of forms at a time.

        A form's rows are split between the two generators in proportion to their draws of it.
        """
        rng, counts = random_stream(seed, "rows"), self.counts()
        keys, progress = list(counts), Progress("form", len(counts))
        for start in range(0, len(keys), FORMS_PER_CHUNK):
            ranges = [_draw_range(rng) for _ in range(RANGES_PER_CHUNK)]
            guesses = [InitialGuesses(np.linspace(*ends, PROBES)[:, None], rng) for ends in ranges]
            parts = []
            for key in keys[start : start + FORMS_PER_CHUNK]:
                per_draw = self.rows_per_form * counts[key] ** (COUNT_EXPONENT - 1)
                if skeletons := self.skeletons.get(key):
                    texts = rng.choice(skeletons, math.ceil(per_draw * len(skeletons))).tolist()
                    parts.append(self._skeleton_rows(key, texts, rng))
                for _ in range(math.ceil(per_draw * self.textbook[key] / ROWS_PER_RANGE)):
                    pick = rng.integers(len(ranges))
                    parts.append(_textbook_rows(read_form(key), ranges[pick], guesses[pick], rng))
            yield Corpus.concatenate(parts)
            progress.update(min(start + FORMS_PER_CHUNK, len(keys)))

    def _skeleton_rows(self, key: str, texts: list[str], rng: np.random.Generator) -> Corpus:
        """Return one function for each skeleton, with uniform constants as SymbolicGPT has.

        70% of them span the paper's whole range of x. The others start further to the right.
        """
        rows, max_constants = len(texts), max(text.count("C") for text in texts)
        constants = rng.uniform(-1, 1, (rows, max_constants)) * self.paper.constant_range
        lows = np.where(rng.random(rows) < 0.7, -1, rng.uniform(-1, 0.3, rows))
        ends = self.paper.x_limit * np.column_stack([lows, np.ones(rows)])
        return Corpus.of([key] * rows, texts, ends[..., None], constants)


def _textbook_rows(
    form: Form, ends: tuple[float, float], guesses: InitialGuesses, rng: np.random.Generator
) -> Corpus:
    """Return functions of one form, with constants that make its shape visible between `ends`.

    The constants come from the sampler that gives the search its initial guesses.
    """
    rows = ROWS_PER_RANGE
    with np.errstate(all="ignore"):
        constants = guesses.draw_sum(form, "group")[rng.choice(POOL, rows, replace=False)]
    x = np.tile(np.array(ends)[:, None], (rows, 1, 1))
    return Corpus.of([form_key(form)] * rows, [to_text(to_tree(form))] * rows, x, constants)


def _draw_range(rng: np.random.Generator) -> tuple[float, float]:
    """Draw a range of x that ends at 1, and starts at zero, above zero or below zero."""
    lows = [0.0, rng.uniform(0.01, 0.15), rng.uniform(0.15, 0.7), -1.0, rng.uniform(-1, 0)]
    return float(rng.choice(lows, p=[0.3, 0.3, 0.17, 0.17, 0.06])), 1.0


def draw_form(rng: np.random.Generator) -> Form:
    """Draw a textbook form, which is a polynomial or a sum of a few shapes on a background."""
    while True:
        text = _draw_sum(rng)
        for name, degrees in DEGREES.items():
            text = text.replace(name, f"({_draw_polynomial(rng, int(rng.choice(degrees)))})")
        form = read_form(text)
        if len(form_values(form)) <= MAX_CONSTANTS:
            return form


def _draw_sum(rng: np.random.Generator) -> str:
    """Draw the text of a form, in which P and Q still stand for polynomials."""
    if rng.random() < 0.07:  # 7% of the forms are plain polynomials, of degree 1 to 8.
        return _draw_polynomial(rng, int(rng.integers(1, 9)))
    terms = [_draw_term(rng)]
    while len(terms) < MAX_TERMS and rng.random() < 0.3:
        # A shape often repeats, since sums of peaks, decays or waves are as common as mixtures.
        terms.append(terms[-1] if rng.random() < 0.4 else _pick(SHAPES, rng))
    return "+".join(f"C*({term})" for term in terms) + _pick(BACKGROUNDS, rng)


def _draw_term(rng: np.random.Generator) -> str:
    """Draw a shape, and sometimes multiply it by a power or a shape, or wrap it in a function."""
    shape = _pick(SHAPES, rng)
    match _pick({"plain": 80, "power": 9, "product": 6, "nested": 5}, rng):
        case "power":
            return f"({_pick(POWERS, rng)})*({shape})"
        case "product":
            return f"({_pick(SHAPES, rng)})*({shape})"
        case "nested":
            return f"{_pick(OUTER_FUNCTIONS, rng)}(C*({shape}){_pick({'': 1, '+C': 1}, rng)})"
    return shape


def _draw_polynomial(rng: np.random.Generator, degree: int) -> str:
    """Draw a polynomial. 60% are complete, and the rest keep each lower power with chance 0.6."""
    keep_probability = 1.0 if rng.random() < 0.6 else 0.6
    lower = [power for power in range(degree) if rng.random() < keep_probability] or [0]
    return "+".join(f"C*x**{power}" for power in [degree, *lower])


def _pick(weights: Mapping[str, float], rng: np.random.Generator) -> str:
    """Draw one key, with a probability in proportion to its weight."""
    edges = np.cumsum(list(weights.values()))
    return list(weights)[int(edges.searchsorted(rng.random() * edges[-1]))]

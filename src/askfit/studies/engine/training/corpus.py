"""The proposer's training functions: SymbolicGPT's kind and the textbook kind, labelled by form.

A row's x holds just the two ends of its range. Training draws fresh points between them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from askfit.engine.forms.form import Form, form_key
from askfit.engine.forms.starts import POOL, PROBES, Starts
from askfit.engine.forms.trees import read_form, to_tree
from askfit.expr.text import to_text
from askfit.progress import Progress
from askfit.seeds import random_stream
from askfit.studies.common.data.corpus import Corpus
from askfit.studies.engine.settings import EngineCorpus
from askfit.studies.engine.training.textbook import draw_form, draw_range
from askfit.studies.quosr.settings import QuosrCorpus
from askfit.studies.quosr.skeletons import draw_skeleton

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
            ranges = [(ends, Starts(np.linspace(*ends, PROBES)[:, None], rng)) for ends in settings]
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
    form: Form, ends: tuple[float, float], starts: Starts, rows: int, rng: np.random.Generator
) -> Corpus:
    """`rows` functions of one form, with constants that show its shape between `ends`."""
    with np.errstate(all="ignore"):
        constants = starts.draw_sum(form, "group")[rng.choice(POOL, rows, replace=False)]
    x = np.tile(np.array(ends)[:, None], (rows, 1, 1))
    return Corpus.of([form_key(form)] * rows, [to_text(to_tree(form))] * rows, x, constants)

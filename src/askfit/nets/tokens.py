"""Turn equations into the token sequences that networks read and generate.

A `Vocabulary` converts between text and token numbers. A `Notation` adds the conversion between
that text and a skeleton, which is a formula with `C` for each constant. Finally, `pack` puts a
batch of sequences end to end into rows, so that almost no time is spent on padding.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from askfit.expr.parser import FormulaError, parse
from askfit.expr.text import PrefixNotation
from askfit.expr.tree import C, Node, X, number

START, END = 0, 1  # These tokens start and end a sequence in every vocabulary.
PADDING = -100  # torch's cross-entropy ignores this label.

_SYMBOLS = ("C", "x1", "+", "*", "/", "**", "(", ")", "sin(", "cos(", "exp(", "log(", *"23456")
_PREFIX = PrefixNotation(
    operators=("add", "mul", "div", "pow", "sin", "cos", "exp", "softlog"),
    leaves={"C": C, "x1": X} | {str(power): number(power) for power in range(2, 7)},
)


@dataclass(frozen=True)
class Vocabulary:
    """A vocabulary numbers the words that a network can generate."""

    words: tuple[str, ...]  # These get the token numbers from 2 on, after START and END.
    separator: str = ""  # This stands between two words in a text.

    @cached_property
    def _tokens(self) -> tuple[str, ...]:
        return ("<start>", "<end>", *self.words)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """Return a pattern that matches any word, and prefers the longest: `**` before `*`."""
        return re.compile("|".join(map(re.escape, sorted(self.words, key=len, reverse=True))))

    def __len__(self) -> int:
        return len(self._tokens)

    def encode(self, text: str) -> list[int]:
        """Return the tokens of `text`, without START or END, or raise ValueError."""
        words = self._pattern.findall(text)
        if self.separator.join(words) != text:
            raise ValueError(f"{text!r} cannot be written in this vocabulary")
        return [self._tokens.index(word) for word in words]

    def decode(self, tokens: Sequence[int]) -> str:
        """Return the text of `tokens`. START and END appear as <start> and <end>."""
        return self.separator.join(self._tokens[token] for token in tokens)


def tokenize(vocabulary: Vocabulary, texts: list[str]) -> list[list[int]]:
    """Return each text's tokens, without START or END. Equal texts share one list."""
    distinct = {text: vocabulary.encode(text) for text in set(texts)}
    return [distinct[text] for text in texts]


class Notation(NamedTuple):
    """A notation is one way to write skeletons as text, with the vocabulary that it needs."""

    vocabulary: Vocabulary
    write: Callable[[str], str]  # converts a skeleton from a corpus to the network's text
    read: Callable[[str], Node | None]  # parses that text; None if it is not a formula in x1


@lru_cache(maxsize=1 << 16)
def _read_infix(text: str) -> Node | None:
    """Parse a network's infix text, in which "log" means softlog, as in SymbolicGPT's corpus."""
    try:
        tree = parse(text.replace("log", "softlog"))
    except FormulaError:
        return None
    return None if any(node.op == "var" and node.value for node in tree.walk()) else tree


def _write_infix(skeleton: str) -> str:
    return skeleton.replace("softlog", "log")


@lru_cache(maxsize=1 << 16)
def _write_prefix(skeleton: str) -> str:
    return _PREFIX.write(parse(skeleton))


# Infix text has one token per symbol, such as `sin(`, or one per character, as in SymbolicGPT.
SYMBOLS = Notation(Vocabulary(_SYMBOLS), _write_infix, _read_infix)
CHARACTERS = Notation(Vocabulary(tuple(sorted(set("".join(_SYMBOLS))))), _write_infix, _read_infix)
# Prefix text has one token per node of the tree, as in NeSymReS.
PREFIX = Notation(Vocabulary(_PREFIX.words, " "), _write_prefix, lru_cache(1 << 16)(_PREFIX.read))


def notation_of(vocabulary: Vocabulary) -> Notation:
    """Return the notation that has this vocabulary, which must be one of the three above."""
    return next(each for each in (SYMBOLS, CHARACTERS, PREFIX) if each.vocabulary == vocabulary)


class Packed(NamedTuple):
    """This is a batch of sequences, several to a row. Every field has shape (rows, length)."""

    tokens: Tensor  # the decoder's input: START, followed by the sequence
    labels: Tensor  # the token to predict: the sequence, followed by END; PADDING in unused slots
    positions: Tensor  # each token's position within its own sequence
    owner: Tensor  # the index of the sequence, and so of the set of points, that a token belongs to


def pack(sequences: Sequence[Sequence[int]], device: torch.device) -> Packed:
    """Pack token sequences, given without START or END, into rows that just fit the longest.

    This is first-fit decreasing bin packing: from the longest sequence to the shortest, each goes
    into the first row that has room for it.
    """
    length = max(map(len, sequences)) + 1
    used: list[int] = []  # the number of slots taken in each row
    placements = []
    for index in sorted(range(len(sequences)), key=lambda i: -len(sequences[i])):
        size = len(sequences[index]) + 1
        row = next((r for r, filled in enumerate(used) if filled + size <= length), len(used))
        if row == len(used):
            used.append(0)
        placements.append((index, row, slice(used[row], used[row] + size)))
        used[row] += size

    # Padding comes last in its row, so causal attention hides it from every real token.
    fields = np.zeros((4, len(used), length), np.int64)
    tokens, labels, positions, owner = fields
    labels[:] = PADDING
    for index, row, span in placements:
        tokens[row, span] = [START, *sequences[index]]
        labels[row, span] = [*sequences[index], END]
        positions[row, span] = range(span.stop - span.start)
        owner[row, span] = index
    return Packed(*torch.from_numpy(fields).to(device, non_blocking=True))

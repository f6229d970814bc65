"""Text to tokens and back.

The ways in which networks spell a skeleton.

Sequences packed end to end into rows, so that almost no padding is computed.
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

START, END = 0, 1


@dataclass(frozen=True)
class Vocabulary:
    """Token 0 is the start, 1 the end, and `words` follow. `separator` stands between words."""

    words: tuple[str, ...]
    separator: str = ""

    @cached_property
    def _tokens(self) -> tuple[str, ...]:
        return ("<start>", "<end>", *self.words)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, sorted(self.words, key=len, reverse=True))))

    def __len__(self) -> int:
        return len(self._tokens)

    def encode(self, text: str) -> list[int]:
        words = self._pattern.findall(text)
        if self.separator.join(words) != text:
            raise ValueError(f"{text!r} cannot be written in this vocabulary")
        return [self._tokens.index(word) for word in words]

    def decode(self, tokens: Sequence[int]) -> str:
        return self.separator.join(self._tokens[token] for token in tokens)


def tokenize(vocabulary: Vocabulary, texts: list[str]) -> list[list[int]]:
    """Each text's tokens, without start or end. A repeated text is encoded once."""
    distinct = {text: vocabulary.encode(text) for text in set(texts)}
    return [distinct[text] for text in texts]


class Notation(NamedTuple):
    """One way to spell skeletons, with the vocabulary that it needs."""

    vocabulary: Vocabulary
    write: Callable[[str], str]  # from a corpus's skeleton to the network's text
    read: Callable[[str], Node | None]  # None if the network's text is not a formula in x1


@lru_cache(maxsize=1 << 16)
def _read_infix(text: str) -> Node | None:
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


_SYMBOLS = ("C", "x1", "+", "*", "/", "**", "(", ")", "sin(", "cos(", "exp(", "log(", *"23456")
_PREFIX = PrefixNotation(
    ("add", "mul", "div", "pow", "sin", "cos", "exp", "softlog"),
    {"C": C, "x1": X} | {str(power): number(power) for power in range(2, 7)},
)

SYMBOLS = Notation(Vocabulary(_SYMBOLS), _write_infix, _read_infix)
CHARACTERS = Notation(Vocabulary(tuple(sorted(set("".join(_SYMBOLS))))), _write_infix, _read_infix)
PREFIX = Notation(Vocabulary(_PREFIX.words, " "), _write_prefix, lru_cache(1 << 16)(_PREFIX.read))


def notation_of(vocabulary: Vocabulary) -> Notation:
    """The notation that a network with this vocabulary writes."""
    return next(known for known in (SYMBOLS, CHARACTERS, PREFIX) if known.vocabulary == vocabulary)


PADDING = -100  # the label that torch's cross-entropy ignores


class Packed(NamedTuple):
    """Each field is (rows, length). `labels` is `tokens` shifted by one within each sequence."""

    tokens: Tensor
    labels: Tensor
    positions: Tensor
    owner: Tensor  # which sequence, and so which set of points, a token belongs to


def pack(sequences: Sequence[Sequence[int]], device: torch.device) -> Packed:
    """Sequences of tokens, without start or end, in as few rows as the longest allows."""
    length = max(map(len, sequences)) + 1
    used: list[int] = []
    places = []
    for index in sorted(range(len(sequences)), key=lambda i: -len(sequences[i])):
        size = len(sequences[index]) + 1
        row = next((r for r, filled in enumerate(used) if filled + size <= length), len(used))
        if row == len(used):
            used.append(0)
        places.append((index, row, slice(used[row], used[row] + size)))
        used[row] += size

    # Padding comes last in its row, so causal attention hides it from every real token.
    fields = np.zeros((4, len(used), length), np.int64)
    tokens, labels, positions, owner = fields
    labels[:] = PADDING
    for index, row, span in places:
        tokens[row, span] = [START, *sequences[index]]
        labels[row, span] = [*sequences[index], END]
        positions[row, span] = range(span.stop - span.start)
        owner[row, span] = index
    return Packed(*torch.from_numpy(fields).to(device, non_blocking=True))

"""Text to tokens and back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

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

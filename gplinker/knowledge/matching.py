"""Finds a graph's terms in a window: leftmost and longest first, on token boundaries, as whole words."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import ahocorasick
import numpy as np

from gplinker.core.windows import Window

# A letter, digit or accent of a script that sets words apart: not Thai, Lao, Myanmar, Khmer, kana or ideographs,
# nor Hangul, whose particles are joined to the name.
_SPACED = (
    r"(?:[^\W_\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2460-\u24ff\u3000-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff]"
    r"|[\u0300-\u036f])"
)
_INSIDE_WORD = re.compile(f"(?<={_SPACED}){_SPACED}")


class Mention(NamedTuple):
    """An entity of the graph, named from position `first` to position `last` of a window, inclusive."""

    first: int
    last: int
    entity: int


def fold(name: str) -> str:
    """The form in which names are compared: without case, character width or runs of white space."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def inside_word(text: str, offset: int) -> bool:
    """Whether a cut before `text[offset]` would split a word of a spaced script."""
    return _INSIDE_WORD.match(text, offset) is not None


class Matcher:
    """Holds (folded term, entity) pairs in pyahocorasick's trie.

    The trie is walked from each place where a mention may begin. That needs no failure links, which take longer to
    build for millions of Chinese terms than the trie itself.
    """

    def __init__(self, terms: Iterable[tuple[str, int]]) -> None:
        self._trie = ahocorasick.Automaton(ahocorasick.STORE_INTS)
        self._longest = 0
        for term, entity in terms:
            self._longest = max(self._longest, len(term))
            self._trie.add_word(term, entity)

    def find(self, window: Window) -> list[Mention]:
        """Mentions in text order. They never overlap."""
        if not len(self._trie):
            return []
        folded, firsts, lasts = _fold_window(window)
        mentions, done = [], 0
        for start, first in firsts.items():
            if start < done:
                continue
            for end in range(start + self._trie.longest_prefix(folded[start : start + self._longest]), start, -1):
                if end in lasts and (entity := self._trie.get(folded[start:end], None)) is not None:
                    mentions.append(Mention(first, lasts[end], entity))
                    done = end
                    break
        return mentions


def by_characters(text: str) -> Window:
    """A window in which each visible character is a token, for matching with no encoder. The text must have one."""
    starts = np.flatnonzero([not character.isspace() for character in text])
    return Window(text, np.empty(0, np.int32), starts, starts + 1)


def _fold_window(window: Window) -> tuple[str, dict[int, int], dict[int, int]]:
    """The folded text, and from its offsets to the positions at which a mention may begin and may end.

    Folding changes lengths (ß becomes ss), so it is done token by token.
    """
    text, folded = window.text, ""
    firsts: dict[int, int] = {}
    lasts: dict[int, int] = {}
    done = window.start
    for position, (start, end) in enumerate(zip(window.starts.tolist(), window.ends.tolist(), strict=True), 1):
        if start > done and any(map(str.isspace, text[done:start])):
            folded += " "
        if start >= done and not inside_word(text, start):
            firsts[len(folded)] = position
        folded += fold(text[max(start, done) : end])  # the pieces of one Hangul syllable share their offsets
        if not inside_word(text, end):
            lasts[len(folded)] = position
        done = end
    return folded, firsts, lasts

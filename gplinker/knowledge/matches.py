"""A term list's matches as an input of the model: for each token, its place in a term and that term's type."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from gplinker.core.windows import Arrays, Window
from gplinker.knowledge.graph import Graph
from gplinker.knowledge.matching import fold

MAX_TYPES = 63
_FIRST, _INSIDE, _LAST, _ALONE = 1, 2, 3, 4
MATCH_IDS = 1 + 4 * (1 + MAX_TYPES)


def kinds_of(graph: Graph, term: int) -> list[str]:
    """A term's types. In a graph that gives it none, its objects stand in for them."""
    return graph.types(term) or [graph.names[name] for name in graph.facts(term)[:, 1].tolist()]


def commonest_types(graph: Graph, known: Sequence[str] = ()) -> list[str]:
    """The `known` types, and then those of most terms, up to `MAX_TYPES`. A large graph is sampled."""
    subjects = graph.subjects
    counts = Counter(
        kind for term in subjects[:: len(subjects) // 50_000 + 1].tolist() for kind in kinds_of(graph, term)
    )
    return list(dict.fromkeys([*known, *(kind for kind, _ in counts.most_common(MAX_TYPES))]))[:MAX_TYPES]


class TermMatches:
    """Maps a window of length L to `tokens` [L] and `matches` [L, 2], which are 0 outside a term.

    In a term, column 0 is the token's place: 1 first, 2 inside, 3 last, 4 alone. Column 1 is that place + 4 (1 + k),
    where k is the number of the term's first type that is among `types`, or 0 if it has none of them.

    Example:
        >>> from gplinker.knowledge.matching import by_characters
        >>> inputs = TermMatches(Graph([("杭州", "type", "城市")]), ["人物", "城市"])
        >>> inputs(by_characters("在杭州"))["matches"].tolist()
        [[0, 0], [0, 0], [1, 9], [3, 11], [0, 0]]
    """

    def __init__(self, graph: Graph, types: Sequence[str]) -> None:
        self._graph, self._numbers = graph, {fold(name): number for number, name in enumerate(types, 1)}
        self._type_of = lru_cache(1 << 16)(self._find_type)

    def __call__(self, window: Window, hides: Callable[[], bool] | None = None) -> Arrays:
        """In training, `hides` is asked once for each match whether to leave it out."""
        matches = np.zeros((len(window.starts) + 2, 2), np.int32)
        for first, last, term in self._graph.mentions(window):
            if not (hides and hides()):
                places = [_ALONE] if first == last else [_FIRST, *[_INSIDE] * (last - first - 1), _LAST]
                number = self._type_of(term)
                matches[first : last + 1] = [(place, number and place + 4 * number) for place in places]
        return {"tokens": window.ids, "matches": matches}

    def _find_type(self, term: int) -> int:
        return next(filter(None, map(self._numbers.get, map(fold, kinds_of(self._graph, term)))), 0)

"""One window's scores from one head, behind one interface, whichever form the head gives them in."""

import math
from typing import Protocol

import numpy as np

Cells = tuple[np.ndarray, np.ndarray]  # rows of (label, first position, last position), and their logits
ITEMS_PER_POSITION = 8  # real data has under 2; the cap bounds a model that says yes to everything
PADDING = -1e4  # a candidate span with no higher logit only fills its row
_SURE = 10.0  # the logit of a perfect head
_BLOCK = 1 << 21  # scores held at once


def probability(logit: float) -> float:
    return round(0.5 + 0.5 * math.tanh(logit / 2), 6)


def logit_of(probability: float) -> float:
    return math.log(probability / (1 - probability))


def strongest(logits: np.ndarray, limit: int) -> np.ndarray:
    """The indices of the `limit` highest logits, in their given order."""
    return np.arange(len(logits)) if len(logits) <= limit else np.sort(np.argpartition(-logits, limit)[:limit])


class Scores(Protocol):
    def cells(self, threshold: float) -> Cells:
        """The cells above a logit, apart from those on [CLS] or [SEP]."""

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The logits [labels, ...] at positions `rows` and `columns`, which broadcast together."""


class DenseScores:
    """A standard head's table [labels, length, length]."""

    def __init__(self, arrays: list[np.ndarray], length: int) -> None:
        self._table, self._length = arrays[0], length

    def cells(self, threshold: float) -> Cells:
        inner = self._table[:, 1 : self._length - 1, 1 : self._length - 1]
        flat = np.flatnonzero(inner > threshold)
        cells = np.unravel_index(flat, inner.shape)
        keep = strongest(inner[cells], ITEMS_PER_POSITION * self._length)
        return np.stack(cells, axis=1)[keep] + (0, 1, 1), inner[cells][keep]

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._table[:, rows, columns]


class FactoredScores:
    """An efficient head's pairs [length, length], rows and columns [labels, length]. Their sum is never made whole."""

    def __init__(self, arrays: list[np.ndarray], length: int) -> None:
        (self._pairs, self._rows, self._columns), self._length = arrays, length

    def cells(self, threshold: float) -> Cells:
        inner = slice(1, self._length - 1)
        pairs, rows, columns = self._pairs[inner, inner], self._rows[:, inner], self._columns[:, inner]
        # Only a (label, first position) whose best conceivable score passes is scored in full.
        labels, firsts = np.nonzero(pairs.max(axis=1) + rows + columns.max(axis=1)[:, None] > threshold)
        cells, logits = np.empty((0, 3), int), np.empty(0, pairs.dtype)
        step, limit = max(1, _BLOCK // self._length), ITEMS_PER_POSITION * self._length
        for offset in range(0, len(labels), step):
            label, first = labels[offset : offset + step], firsts[offset : offset + step]
            block = pairs[first] + rows[label, first][:, None] + columns[label]
            row, last = np.nonzero(block > threshold)
            cells = np.concatenate([cells, np.stack([label[row], first[row] + 1, last + 1], axis=1)])
            logits = np.concatenate([logits, block[row, last]])
            keep = strongest(logits, limit)
            cells, logits = cells[keep], logits[keep]
            if len(logits) == limit:
                threshold = logits.min()
        return cells, logits

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._pairs[rows, columns] + self._rows[:, rows] + self._columns[:, columns]


class PairScores:
    """A `SpanPairScorer`'s candidates: `spans` [n, 2], their `logits` [n], and `pairs` [n, n, labels]."""

    def __init__(self, arrays: list[np.ndarray], length: int) -> None:
        count = np.count_nonzero(arrays[1] > PADDING)
        self.spans, self.logits, self.pairs = arrays[0][:count], arrays[1][:count], arrays[2][:count, :count]

    @classmethod
    def of_gold(cls, mentions: np.ndarray, links: np.ndarray, labels: int) -> PairScores:
        """What a perfect head would give for its targets."""
        scores = cls(
            [mentions[:, 1:], np.full(len(mentions), _SURE), np.full((len(mentions),) * 2 + (labels,), -_SURE)], 0
        )
        scores.pairs[scores.find(links[:, 1:3]), scores.find(links[:, 3:]), links[:, 0]] = _SURE
        return scores

    def find(self, spans: np.ndarray) -> np.ndarray:
        """The number of the candidate at each of `spans` [k, 2], or −1."""
        numbers = {tuple(span): number for number, span in enumerate(self.spans.tolist())}
        return np.array([numbers.get(tuple(span), -1) for span in spans.tolist()], int)

    def cells(self, threshold: float) -> Cells:
        """The pairs above a logit, as rows of (label, source start, source end, target start, target end)."""
        sources, targets, labels = passing = np.nonzero(self.pairs > threshold)
        return np.column_stack([labels, self.spans[sources], self.spans[targets]]), self.pairs[passing]


def raw_scores(arrays: list[np.ndarray], length: int) -> list[np.ndarray]:
    """For a head whose decoder reads the arrays itself."""
    return arrays


class GoldScores:
    """What a perfect head would give for gold cells [count, 3]. It shows what the targets can represent."""

    def __init__(self, gold: np.ndarray, labels: int) -> None:
        self._gold, self._labels = np.unique(gold, axis=0), labels

    def cells(self, threshold: float) -> Cells:
        return self._gold, np.full(len(self._gold), _SURE)

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        logits = np.full((self._labels, *np.broadcast_shapes(rows.shape, columns.shape)), -_SURE)
        for label, row, column in self._gold.tolist():
            logits[label][(rows == row) & (columns == column)] = _SURE
        return logits

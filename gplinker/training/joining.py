"""Chooses the training texts that share a window, as neighbours in a document do."""

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from gplinker.core.records import Record

RELATED_RATE = 0.7


class Joiner:
    """Neighbours in a document are mostly on one topic. A model that has only seen random texts joined takes a change
    of topic for the end of a text, and links whatever is on one. So neighbours here often have a name in common.

    Args:
        records: by their numbers, the texts that fit a window. No other is ever chosen.
        lengths: by the same numbers, their tokens with [CLS] and [SEP].
        room: the window's length.
    """

    def __init__(self, records: Mapping[int, Record], lengths: Sequence[int], room: int) -> None:
        self.records, self._lengths, self._room = records, lengths, room
        self._names = {index: linked_names(record) for index, record in records.items()}
        self._naming = defaultdict[str, list[int]](list)
        for index, names in self._names.items():
            for name in set(names):
                self._naming[name].append(index)

    def __call__(self, indices: Iterable[int], rng: random.Random) -> list[list[int]]:
        """As many texts as `indices`, in groups that fill a window. Some give way to one related to the text before."""
        groups: list[list[int]] = []
        free = 0
        for index in indices:
            if groups and (names := self._names[groups[-1][-1]]) and rng.random() < RELATED_RATE:
                related = rng.choice(self._naming[rng.choice(names)])
                index = related if self._size(related) <= free and related not in groups[-1] else index
            if not groups or self._size(index) > free:
                groups.append([])
                free = self._room - 2
            groups[-1].append(index)
            free -= self._size(index)
        return groups

    def _size(self, index: int) -> int:
        """Without [CLS] and [SEP], and with a full stop."""
        return self._lengths[index] - 1


def linked_names(record: Record) -> list[str]:
    ends = [span for relation in record["relations"] for span in (relation["subject"], relation["object"])]
    return [span["text"] for span in [*ends, *(span for event in record["events"] for span in event["arguments"])]]

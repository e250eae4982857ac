"""Picks the texts most worth labelling next: those that cover most of the corpus's wording for their length."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, cast

import xxhash

from gplinker.core.errors import UserError, log
from gplinker.core.records import PRELABELLED, Record, empty_record
from gplinker.data.alignment import UNSPACED
from gplinker.knowledge.matching import fold

if TYPE_CHECKING:
    from gplinker.inference.extractor import Extractor

POOL, POOL_PER_PICK, MAX_COUNT = 5000, 5, 100_000  # texts are chosen from a uniform sample of this size
READ = 2000  # characters of a text that are compared
NEAR_DUPLICATE = 0.7  # the share of two texts' n-grams that they have in common
REPEAT = 0.3  # what an n-gram is still worth each time that it has been covered
FAINTEST = 0.05
SHORT = 10  # a text costs a labeller as much as this many more tokens would
_TOKEN = re.compile(rf"{UNSPACED.pattern}|\d+|(?:(?!{UNSPACED.pattern})[^\W\d_])+")

Item = Mapping[str, Any]


def select(
    texts: Iterable[Item], count: int, model: Extractor | None = None, exclude: Iterable[Item] = ()
) -> list[Record]:
    """Up to `count` varied texts as records, the most useful first, with no near-duplicates.

    Args:
        texts: objects with "text", whose other keys pass through. They are read once, in constant memory.
        count: how many to pick.
        model: if given, texts that it is unsure of come first, and the records hold its predictions.
        exclude: texts that are labelled already. What they cover counts as covered.

    Example:
        >>> texts = [{"text": text} for text in ["周岚在杭州创办了公司。", "周岚在杭州创办了公司!", "明天下雨。"]]
        >>> len(select(texts, 3))
        2
    """
    if not 1 <= count <= MAX_COUNT:
        raise UserError(f"--count must be from 1 to {MAX_COUNT:,}, but is {count}")
    pool = _sample(texts, max(POOL, POOL_PER_PICK * count))
    grams = [_ngrams(item["text"]) for item in pool]
    cover = _Cover(Counter(gram for found in grams for gram in found))
    for item in exclude:
        cover.add(_ngrams(item["text"]))
    records = [
        cast(Record, {key: item[key] for key in item if key != PRELABELLED} | empty_record(item["text"]))
        for item in pool
    ]
    worth = [1 / (len(found) + SHORT) for found in grams]
    if model:
        doubts = model.with_overlaps().stream((item["text"][:READ] for item in pool), FAINTEST)
        worth = [share * (_uncertainty(record) + 0.05) * share for share, record in zip(worth, doubts, strict=True)]

    # A text's gain only falls as others are chosen, so a stale gain is an upper bound (Minoux, 1978).
    heap, chosen = [(-math.inf, index) for index in range(len(pool))], list[Record]()
    while heap and len(chosen) < count:
        index = heapq.heappop(heap)[1]
        entry = -cover.gain(grams[index]) * worth[index], index
        if heap and entry > heap[0]:
            heapq.heappush(heap, entry)
        elif not cover.holds(grams[index]):
            cover.add(grams[index])
            chosen.append(records[index])
    if len(chosen) < count:
        log(f"Only {len(chosen):,} texts differ enough from each other, and from those that are labelled.")
    return model.predict(chosen) if model else chosen


def _sample(texts: Iterable[Item], size: int) -> list[Item]:
    """The distinct texts with the highest hashes, which are a uniform sample whatever the file's order."""
    heap: list[int] = []
    kept: dict[int, Item] = {}
    for item in texts:
        key = xxhash.xxh3_64_intdigest(item["text"].strip().encode())
        if (len(heap) < size or key > heap[0]) and key not in kept and _TOKEN.search(item["text"]):
            kept[key] = item
            heapq.heappush(heap, key)
            if len(heap) > size:
                del kept[heapq.heappop(heap)]
    return [kept[key] for key in sorted(kept)]


def _ngrams(text: str) -> list[str]:
    """The distinct pairs of neighbouring ideographs or words. All numbers are alike."""
    tokens = ["", *("0" if token.isdigit() else token for token in _TOKEN.findall(fold(text[:READ]))), ""]
    return list(dict.fromkeys(map(" ".join, pairwise(tokens))))


def _uncertainty(record: Any) -> float:
    """The summed variance of the model's yes-or-no decisions."""
    arguments = (argument for event in record["events"] for argument in event["arguments"])
    items = *record["entities"], *record["relations"], *record["events"], *arguments
    return sum(item["score"] * (1 - item["score"]) for item in items)


class _Cover:
    """The n-grams of the texts chosen so far. An n-gram is worth more, the more texts of the pool have it."""

    def __init__(self, frequency: Counter[str]) -> None:
        self._worth = {gram: math.log(count + 0.5) for gram, count in frequency.items()}
        self._owners: dict[str, list[int]] = defaultdict(list)
        self._sizes: list[int] = []

    def gain(self, grams: Sequence[str]) -> float:
        return sum(self._worth[gram] for gram in grams)

    def add(self, grams: Sequence[str]) -> None:
        for gram in filter(self._worth.__contains__, grams):
            self._worth[gram] *= REPEAT
            self._owners[gram].append(len(self._sizes))
        self._sizes.append(len(grams))

    def holds(self, grams: Sequence[str]) -> bool:
        """Whether a chosen text is nearly the same, by Dice's coefficient. An n-gram looks at its last 50 owners."""
        shared = Counter(owner for gram in grams for owner in self._owners.get(gram, ())[-50:])
        return any(2 * count >= NEAR_DUPLICATE * (len(grams) + self._sizes[owner]) for owner, count in shared.items())

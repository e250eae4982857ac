"""Flat output: whether data has overlapping spans, and which spans to keep where it has none."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, Literal

from gplinker.core.records import SOFT_LABEL, Place, Record, offsets, spans_of

STRAY_OVERLAPS = 0.001  # a share of spans so small is a slip in labelling, and too little to learn nesting from


def apart(places: Iterable[Place], kinds: Iterable[str | None] | None = None) -> list[int]:
    """The index of each place that overlaps none of its kind kept before it. By default, all are of one kind."""
    taken: dict[str | None, set[int]] = defaultdict(set)
    kept = []
    for index, (place, kind) in enumerate(zip(places, kinds or repeat(None), strict=False)):
        if taken[kind].isdisjoint(range(*place)):
            taken[kind].update(range(*place))
            kept.append(index)
    return kept


def is_flat(groups: Sequence[Sequence[Place]]) -> bool:
    """Whether next to no place overlaps another of its group."""
    total = sum(map(len, groups))
    return total - sum(len(apart(group)) for group in groups) <= STRAY_OVERLAPS * total


def has_flat_entities(records: Iterable[Record]) -> bool:
    """A span with two types overlaps itself. Soft labels do not count."""
    labelled = (
        {
            (place, entity["label"])
            for entity in record["entities"]
            if (place := offsets(entity)) and SOFT_LABEL not in entity
        }
        for record in records
    )
    return is_flat([[place for place, _ in sorted(entities)] for entities in labelled])


def has_flat_spans(records: Iterable[Record]) -> bool:
    """Whether next to no two spans overlap, of all that the records' items use."""
    return is_flat([sorted(set(filter(None, map(offsets, spans_of(record | {"events": []}))))) for record in records])


def without_overlaps(items: Sequence[Any], per: Literal["label", "role"] | None = None) -> list[Any]:
    """From the highest score down, each item that overlaps none kept so far; in the given order.

    An event lies at its trigger. With `per`, only items with the same value under that key compete.
    """
    ranked = sorted(enumerate(items), key=lambda pair: -pair[1].get("score", 0))
    places = (offsets(item.get("trigger", item)) or (0, 0) for _, item in ranked)
    kept = apart(places, (per and item[per] for _, item in ranked))
    return [items[index] for index in sorted(ranked[rank][0] for rank in kept)]

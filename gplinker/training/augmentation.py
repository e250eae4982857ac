"""Varies the texts at each step: names are swapped for others of their kind, and texts are joined."""

import copy
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, cast

from gplinker.core.config import ModelConfig
from gplinker.core.records import Place, Record, copied, offsets, spans_of
from gplinker.inputs.documents import joined
from gplinker.training.joining import Joiner
from gplinker.training.relation_labels import typed_spans
from gplinker.training.settings import TrainingSettings

SWAP_RATE = 0.3
FULL_STOP_RATE = 0.5
JOIN_RATE = 2 / 3  # of batches
SWAP_FROM_EPOCHS = 6  # in a shorter run the model has no time to learn names by heart

Kind = tuple[str, ...]  # all the types and roles of one span
Names = dict[Kind, list[str]]


class Augmenter:
    """Swapping makes a model read links from the context, and not from the names. Joining shows a model whose windows
    hold several sentences that separate texts have no links. Both follow from the seed and the step alone."""

    def __init__(self, records: Sequence[Record], config: ModelConfig, settings: TrainingSettings) -> None:
        self._rate = SWAP_RATE
        self._seed, self._joins = settings.seed, config.unit == "window"
        is_long = not settings.is_original and settings.epochs_for(len(records)) >= SWAP_FROM_EPOCHS
        self._names = names_by_kind(records) if config.has_links and is_long else {}

    def swapping(self, names: Names, rate: float) -> Augmenter:
        """A copy that swaps in these names."""
        other = copy.copy(self)
        other._names, other._rate = names, rate
        return other

    def __bool__(self) -> bool:
        return self._joins or bool(self._names)

    def __call__(self, indices: Sequence[int], joiner: Joiner, step: int) -> list[Record]:
        """A batch's records, varied. `indices` are their numbers in `joiner.records`."""
        rng = random.Random(f"{self._seed} {step}")

        def varied(group: Sequence[int]) -> list[Record]:
            records = [joiner.records[index] for index in group]
            return [swapped(record, self._names, self._rate, rng) for record in records] if self._names else records

        if self._joins and rng.random() < JOIN_RATE:
            return [joined(varied(group)) for group in joiner(indices, rng)]
        # A labelled text often lacks its last mark, which it will have in a document.
        return [joined([record]) if rng.random() < FULL_STOP_RATE else record for record in varied(indices)]


def swapped(record: Record, names: Names, rate: float, rng: random.Random) -> Record:
    """A copy of the record, in which each name is replaced by one of its kind with the probability `rate`."""
    record = copied(record)
    for (start, end), kind in sorted(swappable(record).items(), reverse=True):
        if rng.random() < rate and names.get(kind):
            name = rng.choice(names[kind])
            record["text"], shift = record["text"][:start] + name + record["text"][end:], len(name) - (end - start)
            for span in cast(Any, filter(offsets, spans_of(record))):
                if span["start"] == start:
                    span.update(text=name, end=end + shift)
                elif span["start"] >= end:
                    span.update(start=span["start"] + shift, end=span["end"] + shift)
    return record


def names_by_kind(records: Iterable[Record]) -> Names:
    names = defaultdict(list)
    for record in records:
        for (start, end), kind in swappable(record).items():
            names[kind].append(record["text"][start:end])
    return dict(names)


def swappable(record: Record) -> dict[Place, Kind]:
    """Each entity or argument that overlaps no other span, with its kind."""
    kinds = defaultdict(set)
    for entity in typed_spans(record):
        kinds[offsets(entity)].add(entity["label"])
    for event in record["events"]:
        for argument in event["arguments"]:
            kinds[offsets(argument)].add(argument["role"])
    typed = set(kinds)
    for relation in record["relations"]:
        for end in ("subject", "object"):
            if (place := offsets(relation[end])) not in typed:
                kinds[place].add(f"{end} of {relation['label']}")
    triggers = {offsets(event["trigger"]) for event in record["events"]}
    places, alone, reach = sorted(set(filter(None, map(offsets, spans_of(record))))), {}, 0
    for place, following in zip(places, [*places[1:], (len(record["text"]), 0)], strict=False):
        if reach <= place[0] and place[1] <= following[0] and place in kinds and place not in triggers:
            alone[place] = tuple(sorted(kinds[place]))
        reach = max(reach, place[1])
    return alone

"""Entities: every span above the threshold, so spans can nest and carry several labels, unless the model is flat."""

from collections.abc import Sequence

from gplinker.data.config import ModelConfig
from gplinker.data.records import Entity, Record, empty_record
from gplinker.data.windows import Window
from gplinker.decoding.merging import merge
from gplinker.decoding.scores import Scores, probability


class EntityDecoder:
    def __init__(self, config: ModelConfig) -> None:
        self._labels, self._flat = config.head("entities").labels, config.flat

    def __call__(self, scores: dict[str, Scores], window: Window, threshold: float) -> Record:
        record = empty_record(window.text)
        cells, logits = scores["entities"].cells(threshold)
        record["entities"] = [
            {"label": self._labels[label], **window.span(first, last), "score": probability(logit)}
            for (label, first, last), logit in zip(cells.tolist(), logits.tolist(), strict=True)
        ]
        return record

    def merge(self, text: str, windows: Sequence[Window], parts: Sequence[Record]) -> Record:
        record = merge(text, windows, parts)
        if self._flat:
            record["entities"] = without_overlaps(record["entities"], len(text))
        return record


def without_overlaps(entities: Sequence[Entity], length: int) -> list[Entity]:
    """From the highest score down, each entity that overlaps none kept so far; in the given order."""
    taken, kept = bytearray(length), []
    for index in sorted(range(len(entities)), key=lambda index: -entities[index].get("score", 1)):
        start, end = entities[index]["start"] or 0, entities[index]["end"] or 0
        if 1 not in taken[start:end]:
            taken[start:end] = b"\1" * (end - start)
            kept.append(index)
    return [entities[index] for index in sorted(kept)]

"""Entities: every span above the threshold, so spans can nest and carry several labels."""

from gplinker.data.config import ModelConfig
from gplinker.data.records import Record, empty_record
from gplinker.data.windows import Window
from gplinker.decoding.scores import Scores, probability


class EntityDecoder:
    def __init__(self, config: ModelConfig) -> None:
        self._labels = config.head("entities").labels

    def __call__(self, scores: dict[str, Scores], window: Window, threshold: float) -> Record:
        record = empty_record(window.text)
        cells, logits = scores["entities"].cells(threshold)
        record["entities"] = [
            {"label": self._labels[label], **window.span(first, last), "score": probability(logit)}
            for (label, first, last), logit in zip(cells.tolist(), logits.tolist(), strict=True)
        ]
        return record

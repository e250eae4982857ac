"""From texts to records: windows, batches, a runtime, the decoder, and the merging of windows."""

import copy
import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast, overload

from gplinker.core.errors import UserError
from gplinker.core.files import user_path
from gplinker.core.manifest import checksum
from gplinker.core.records import Record
from gplinker.core.windows import Window
from gplinker.decoding.decoders import decoder_for, merger_of, window_scores
from gplinker.decoding.scores import logit_of
from gplinker.inference.arguments import checked_threshold, gold_records, is_single, several, text_item
from gplinker.inference.folder import ModelFolder
from gplinker.inference.runtimes.base import Runtime
from gplinker.inference.runtimes.choosing import open_runtime
from gplinker.inputs.batches import budget_batches, pad
from gplinker.inputs.featurizer import Featurizer
from gplinker.metrics.matching import Metrics
from gplinker.metrics.scoring import score

Text = str | Mapping[str, Any]  # a text, or an object with "text" whose other keys pass through
LOOK_AHEAD = 65_536  # characters read ahead and sorted by length


class Extractor:
    """A trained model, ready to predict. It is safe to share between threads, and can be sent to other processes.

    Make one with `Extractor.load`. Every method raises `UserError` for an argument that it cannot take.

    Args:
        featurizer: turns texts into the model's inputs, and holds its configuration.
        runtime: the engine that runs the network.
        threshold: the score that an item must pass; by default the model's own.

    Example:
        >>> extractor = Extractor.load("runs/re")
        >>> [relation["label"] for relation in extractor.predict("青岛石桥银行的周岚宣布辞职。")["relations"]]
        ['总部', '任职于']
    """

    def __init__(self, featurizer: Featurizer, runtime: Runtime, threshold: float | None = None) -> None:
        self.featurizer, self.runtime, self.config = featurizer, runtime, featurizer.config
        self.threshold = checked_threshold(self.config.threshold if threshold is None else threshold)
        self._decode = decoder_for(self.config)
        self._merge = merger_of(self._decode)
        self._origin: tuple | None = None

    @classmethod
    def load(
        cls,
        model: str | Path,
        *,
        threshold: float | None = None,
        precision: str = "auto",
        runtime: str = "auto",
        knowledge: str | Path | None = None,
        whole_texts: bool = False,
        threads: int | None = None,
    ) -> Extractor:
        """Opens a model, after checking its files for damage.

        Args:
            model: a model folder, the .h5 file in one, or an exported folder.
            threshold: the score that an item must pass; by default the model's own.
            precision: auto, float32, bfloat16 or int8. Auto is int8 if training found that it agrees with the others.
            runtime: auto, openvino or tensorflow. An exported folder runs only on its own engine.
            knowledge: a graph to use in place of the one that the model was trained with.
            whole_texts: read as many sentences at once as fit a window, and so link across them, even if the model
                reads one at a time by default.
            threads: how many threads compute. By default, as many as the process's CPUs or its container's quota allow.

        Returns:
            The model. It is held in memory, so its folder may then be changed or removed.

        Example:
            >>> Extractor.load("runs/re", threshold=0.7).threshold
            0.7
        """
        folder = ModelFolder.open(model)
        # These refuse before the slow part.
        decoder_for(folder.config)
        threshold = checked_threshold(folder.config.threshold if threshold is None else threshold)
        graph = None if knowledge is None else user_path(knowledge, "the graph").absolute()
        if whole_texts not in (True, False):
            raise UserError(f"whole_texts must be True or False, but is {whole_texts!r:.80}")
        extractor = cls(folder.featurizer(graph), open_runtime(folder, runtime, precision, threads), threshold)
        options: dict[str, Any] = {
            "precision": precision,
            "runtime": runtime,
            "knowledge": graph,
            "whole_texts": whole_texts,
        }
        options |= {"threads": threads}
        stamp = folder.stamp() + (checksum(graph) if graph else "")
        extractor._origin = user_path(model, "the model").absolute(), stamp, tuple(options.items())
        if whole_texts:
            extractor.config.unit = "window"
        return extractor

    @property
    def labels(self) -> list[str]:
        """The entity types, predicates or event types that the model knows.

        Example:
            >>> Extractor.load("runs/re").labels
            ['任职于', '总部', '出生地', '创办']
        """
        return self.config.labels

    @overload
    def predict(self, texts: Text, threshold: float | None = None) -> Record: ...  # type: ignore[overload-overlap]
    @overload
    def predict(self, texts: Iterable[Text], threshold: float | None = None) -> list[Record]: ...
    def predict(self, texts: Text | Iterable[Text], threshold: float | None = None) -> Record | list[Record]:
        """Extracts from one text or from many. Many are quicker in one call, since they are sorted and batched.

        Args:
            texts: a text, or an iterable of texts, such as a list or a pandas Series. A text is a string, or a dict
                with "text" whose other keys pass through.
            threshold: the score that an item must pass; by default this extractor's.

        Returns:
            One record for one text. For an iterable, a list of records in the same order.

        Example:
            >>> [record] = Extractor.load("runs/re").predict([{"id": 7, "text": "青岛石桥银行的周岚宣布辞职。"}])
            >>> record["id"], record["relations"][0]["subject"]
            (7, {'text': '青岛石桥银行', 'start': 0, 'end': 6})
        """
        records = self.stream(texts, threshold)
        return next(records) if is_single(texts) else list(records)

    def stream(self, texts: Text | Iterable[Text], threshold: float | None = None) -> Iterator[Record]:
        """Like `predict`, but lazy and in constant memory.

        Args:
            texts: as for `predict`. The iterable may be endless.
            threshold: the score that an item must pass; by default this extractor's.

        Returns:
            An iterator with a record for each text, in order. If reading fails, the records before that still come.

        Example:
            >>> records = Extractor.load("runs/re").stream(["青岛石桥银行的周岚宣布辞职。", ""])
            >>> [len(record["relations"]) for record in records]
            [2, 0]
        """
        thresholds = [checked_threshold(self.threshold if threshold is None else threshold)]
        return (record for chunk in chunks(several(texts)) for record in self._extract(chunk, thresholds)[0])

    def sweep(self, texts: Text | Iterable[Text], thresholds: Iterable[float]) -> list[list[Record]]:
        """Predicts at several thresholds, for the price of one pass through the encoder.

        Args:
            texts: as for `predict`.
            thresholds: the scores to try.

        Returns:
            For each threshold, a list with a record for each text.

        Example:
            >>> results = Extractor.load("runs/re").sweep(["青岛石桥银行的周岚宣布辞职。"], [0.5, 1 - 1e-12])
            >>> [len(record["relations"]) for [record] in results]
            [2, 0]
        """
        levels = [checked_threshold(threshold) for threshold in several(thresholds)]
        results: list[list[Record]] = [[] for _ in levels]
        for chunk in chunks(several(texts)):
            for result, records in zip(results, self._extract(chunk, levels), strict=True):
                result += records
        return results

    def evaluate(self, records: str | Path | Iterable[Mapping[str, Any]], **reading: Any) -> Metrics:
        """Scores the model on labelled data.

        Args:
            records: a data file in any format, or records. Their spans may lack offsets, as in a file.
            reading: how to read the file, as for `read_records`.

        Returns:
            Precision, recall and F1 from 0 to 1 for each section of a record, in all and by label.

        Example:
            >>> employed = {"label": "任职于", "subject": "周岚", "object": "青岛石桥银行"}
            >>> gold = [{"text": "青岛石桥银行的周岚宣布辞职。", "relations": [employed]}]
            >>> Extractor.load("runs/re").evaluate(gold)["relations"]["recall"]
            1.0
        """
        gold = gold_records(records, **reading)
        return score(gold, self.predict(gold), self.config)

    def with_overlaps(self) -> Extractor:
        """The same model, but one that keeps a span even where an overlapping one scores higher.

        Example:
            >>> Extractor.load("runs/re").with_overlaps().config.flat
            False
        """
        featurizer = copy.copy(self.featurizer)
        featurizer.config = dataclasses.replace(self.config, flat=False)
        return Extractor(featurizer, self.runtime, self.threshold)

    def _extract(self, chunk: list[Mapping[str, Any]], thresholds: Sequence[float]) -> list[list[Record]]:
        logits = [logit_of(threshold) for threshold in thresholds]
        by_text = self.featurizer.windows([item["text"] for item in chunk])
        windows = [window for group in by_text for window in group]
        parts: dict[int, list[Record]] = {}
        for index, scores in self.scored(windows):
            parts[index] = [self._decode(scores, windows[index], logit) for logit in logits]
        results: list[list[Record]] = [[] for _ in thresholds]
        first = 0
        for item, group in zip(chunk, by_text, strict=True):
            extra = {key: value for key, value in item.items() if key != "inferred_offsets"}
            for level, result in enumerate(results):
                record = self._merge(item["text"], group, [parts[first + k][level] for k in range(len(group))])
                result.append(cast(Record, PredictedRecord({**extra, **record})))
            first += len(group)
        return results

    def scored(self, windows: Sequence[Window]) -> Iterator[tuple[int, dict[str, Any]]]:
        """Runs the network without decoding.

        Args:
            windows: what `featurizer.windows` cut.

        Returns:
            An iterator of each window's index with its scores by head, in no fixed order.

        Example:
            >>> extractor = Extractor.load("runs/re")
            >>> [windows] = extractor.featurizer.windows(["青岛石桥银行的周岚宣布辞职。"])
            >>> [(index, list(scores)) for index, scores in extractor.scored(windows)]
            [(0, ['spans', 'starts', 'ends'])]
        """
        for batch in budget_batches([len(window.ids) for window in windows], self.runtime.batch_tokens):
            outputs = self.runtime(pad([self.featurizer.arrays(windows[index]) for index in batch]))
            for row, index in enumerate(batch):
                yield index, window_scores(self.config, outputs, row, len(windows[index].ids))

    @property
    def fingerprint(self) -> list[Any]:
        """All that decides the records of a loaded model: its content, its graph, its settings and its arithmetic.

        Example:
            >>> Extractor.load("runs/re").fingerprint == Extractor.load("runs/re", threshold=0.7).fingerprint
            False
        """
        if self._origin is None:
            raise TypeError("only an Extractor made by Extractor.load has a fingerprint")
        return [self._origin[1], self.threshold, self.config.unit, self.runtime.description]

    def __reduce__(self) -> tuple:
        if self._origin is None:
            raise TypeError("only an Extractor made by Extractor.load can be sent to another process")
        return _load_once, (*self._origin, self.threshold)


class PredictedRecord(dict):
    """A plain record that a notebook shows as a picture."""

    def _repr_html_(self) -> str:
        from gplinker.inference.view.records import notebook_html

        return notebook_html([cast(Record, self)])


@functools.lru_cache(maxsize=4)
def _load_once(model: Path, stamp: str, options: tuple[tuple[str, Any], ...], threshold: float) -> Extractor:
    """However often an Extractor reaches a process, it loads once there. `stamp` identifies the sender's model."""
    extractor = Extractor.load(model, threshold=threshold, **dict(options))
    if extractor._origin != (model, stamp, options):
        raise UserError(f"{model} now holds another model than the one that was sent to this process; load it again")
    return extractor


def chunks(texts: Iterable[Text]) -> Iterator[list[Mapping[str, Any]]]:
    """The groups of texts that are batched together. Scores depend on these, so the cuts depend only on the texts."""
    chunk: list[Mapping[str, Any]] = []
    size = 0
    try:
        for text in texts:
            chunk.append(item := text_item(text))
            size += len(item["text"]) + 8  # so that empty texts count too
            if size >= LOOK_AHEAD:
                yield chunk
                chunk, size = [], 0
    except Exception:
        yield chunk
        raise
    yield chunk

"""The stages of a task's run. Each is left out where it has no data.

1. Texts that a term list has prelabelled, briefly: given time, the model would learn the list's gaps by heart. A new
   entity model also has its raw texts prelabelled, if the list fits the labels.
2. The labelled texts.
3. Self-training: the model labels the raw texts, and learns those labels under noise (Xie et al., 2020).
4. Without dev data, the labelled texts that were held out for a score and a threshold.
"""

import math
import random
from collections.abc import Callable, Sequence
from typing import Any

from tqdm import tqdm

from gplinker.core.errors import log
from gplinker.core.records import PRELABELLED, Record, copied
from gplinker.inference.extractor import Extractor
from gplinker.inference.quantizing import sample
from gplinker.training.augmentation import SWAP_RATE, Augmenter, names_by_kind
from gplinker.training.examples import HIDE_RATE, Examples, make_examples
from gplinker.training.loop import Stage
from gplinker.training.run_folder import RunFolder
from gplinker.training.settings import TaskSettings
from gplinker.training.term_list import holds_all_labels, listed_names, prelabelled
from gplinker.training.validation import labelling_threshold, validate

BRIEF_STEPS, BRIEF_EPOCHS = 300, 3  # stages 1 and 3 take about so many steps, and at most so many epochs
MAX_RAW_TOKENS = 1_000_000
LABELLED_SHARE, MAX_REPEATS = 0.2, 5  # in self-training, the labelled texts are repeated towards this share
NOISY_HIDE_RATE = NOISY_SWAP_RATE = 0.5
PRELABELLED_THRESHOLD = 0.2  # names that the list lacks were learnt as negatives, so all scores are too low
HOLD_OUT_FROM, MAX_HELD_OUT = 100, 300  # records; a tenth is held out
LAST_RATE = 0.2


class Stages:
    """Plans a run.

    Args:
        examples: of all the training records, from `make_examples`.
        raw: the texts of `--unlabelled`.
        dev: without it, a new model holds some texts out, which give a score before they are learnt.
        is_new: whether the model has yet to learn a task. One that has would only be spoilt by a list's labels.
        extractor: gives the model with the weights of the moment.
        folder: keeps what the model said at a stage's start, for `--resume`.
    """

    def __init__(
        self,
        examples: Examples,
        raw: Sequence[str],
        dev: Sequence[Record],
        is_new: bool,
        settings: TaskSettings,
        extractor: Callable[[], Extractor],
        folder: RunFolder,
    ) -> None:
        self._all, self._settings, self._extractor, self._folder = examples, settings, extractor, folder
        self._list = examples.featurizer.graph if examples.featurizer.config.fusion == "terms" else None
        self._prelabelled = [record for record in examples.source if record.get(PRELABELLED) is True]
        self._labelled_size = len(examples.lengths) - self._size(self._prelabelled)  # with the held-out texts
        labelled = [record for record in examples.source if record.get(PRELABELLED) is not True]
        # An old model may have learnt these very texts, so they cannot score it.
        held = held_out_texts(labelled, settings.seed) if is_new and not (dev or settings.is_original) else set()
        self._labelled = [record for record in labelled if record["text"] not in held]
        self.held_out = [record for record in labelled if record["text"] in held]
        self._unseen = random.Random(settings.seed).sample(dev, min(len(dev), MAX_HELD_OUT)) or self.held_out
        matched = dict.fromkeys(record["text"] for record in self._prelabelled)
        self.raw = sample(examples.featurizer, list(dict.fromkeys([*raw, *matched])), MAX_RAW_TOKENS, settings.seed)
        self._terms = listed_names(self._labelled + self._prelabelled, self._list) if self._list else {}
        if self._list and is_new and examples.featurizer.config.task == "ner":
            known = {record["text"] for record in examples.source}
            unseen = [text for text in self.raw if text not in known]
            self._prelabelled += prelabelled(unseen, self._labelled, self._list)

    def plan(self) -> list[Stage]:
        stages, settings, labelled = [], self._settings, self._labelled
        if self._prelabelled:  # they are the list's own matches, so the model must not see those
            matched = self._examples(self._prelabelled, self._noisy, hide_rate=1.0)
            epochs = (None if labelled else settings.epochs) or self._brief(len(matched.lengths))
            stages.append(Stage(lambda: matched, len(matched.lengths), epochs, name="prelabelled texts"))
        epochs = settings.epochs_for(self._labelled_size or 1)
        augment = self._swapping(SWAP_RATE) if self._terms else self._all.augment
        hide_rate = NOISY_HIDE_RATE if self._list and holds_all_labels(labelled, self._list) else HIDE_RATE
        if size := len((own := self._examples(labelled, augment, hide_rate)).lengths):
            stages.append(Stage(lambda: own, size, epochs))
        if self.raw:
            repeated = labelled * min(math.ceil(LABELLED_SHARE * len(self.raw) / max(len(labelled), 1)), MAX_REPEATS)
            size = self._size([*repeated, *({"text": text} for text in self.raw)])
            stages.append(Stage(lambda: self._self_training(repeated), size, self._brief(size), name="raw texts"))
        if self.held_out:
            others = random.Random(settings.seed).sample(labelled, min(len(self.held_out), len(labelled)))
            last = self._examples(self.held_out + others, augment, hide_rate)
            name, epochs = f"{len(self.held_out)} held-out texts", math.ceil(epochs / 3)
            stages.append(Stage(lambda: self._after_scoring(last), len(last.lengths), epochs, LAST_RATE, name))
        return stages

    def held_out_scores(self) -> dict[str, Any]:
        """What `validate` gives for the held-out texts, before they were learnt."""

        def score() -> dict[str, Any]:
            return validate(self._extractor(), self.held_out, self._settings.tune_threshold, floored=True)

        return self._folder.remembered("held-out", score) | {"held_out": len(self.held_out)} if self.held_out else {}

    def _after_scoring(self, examples: Examples) -> Examples:
        self.held_out_scores()
        return examples

    def _self_training(self, labelled: list[Record]) -> Examples:
        def label() -> list[Record]:
            log(f"The model labels {len(self.raw):,} raw texts, and learns from them.")
            extractor, unseen = self._extractor(), self._unseen if self._settings.tune_threshold else []
            threshold = labelling_threshold(extractor, unseen) if labelled else PRELABELLED_THRESHOLD
            records = extractor.stream(self.raw, threshold)
            return list(map(copied, tqdm(records, total=len(self.raw), unit=" texts", mininterval=2, leave=False)))

        records = [*labelled, *self._folder.remembered("raw-labels", label)]
        return self._examples(records, self._noisy, NOISY_HIDE_RATE)

    def _examples(self, records: list[Record], augment: Augmenter | None, hide_rate: float) -> Examples:
        assert self._all.make_targets
        return make_examples(records, self._all.featurizer, self._all.make_targets, augment, hide_rate)

    def _swapping(self, rate: float) -> Augmenter | None:
        """Swaps names for the records' other names, and for the list's terms of the same kind."""
        own = names_by_kind(self._labelled or self._prelabelled)
        names = {kind: list(dict.fromkeys(found + self._terms.get(kind, []))) for kind, found in own.items()}
        return None if self._all.augment is None else self._all.augment.swapping(names, rate)

    @property
    def _noisy(self) -> Augmenter | None:
        return self._swapping(NOISY_SWAP_RATE)

    def _size(self, records: Sequence[Any]) -> int:
        return sum(map(len, self._all.featurizer.windows([record["text"] for record in records])))

    def _brief(self, size: int) -> int:
        return min(math.ceil(BRIEF_STEPS / self._settings.steps_per_epoch(size)), BRIEF_EPOCHS)


def held_out_texts(records: Sequence[Record], seed: int) -> set[str]:
    texts = sorted({record["text"] for record in records if record["text"].strip()})
    count = min(len(texts) // 10, MAX_HELD_OUT) if len(texts) >= HOLD_OUT_FROM else 0
    return set(random.Random(seed).sample(texts, count))

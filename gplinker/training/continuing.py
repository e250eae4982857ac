"""Going on from one of our models (`--encoder runs/old`), so that the new one keeps all that the old one knew."""

from dataclasses import replace
from typing import Any, cast

from gplinker.core.config import ModelConfig
from gplinker.core.errors import log
from gplinker.core.heads import HEADS, POINTERS
from gplinker.core.records import SOFT_LABEL, offsets
from gplinker.inference.extractor import Extractor
from gplinker.inference.folder import GRAPH
from gplinker.metrics.matching import items
from gplinker.models.pretrained import Pretrained
from gplinker.training.corpus import Corpus, labels_in
from gplinker.training.settings import TaskSettings

PLAUSIBLE = 0.02  # the lowest score of the old model that becomes a soft label
_SECTIONS = ("entities", "relations", "events")


def old_model(task: str, pretrained: Pretrained) -> ModelConfig | None:
    """The configuration of the model that training goes on from, if the encoder is one for this task."""
    return pretrained.ours if pretrained.ours and pretrained.ours.task == task else None


def inherit[Settings: TaskSettings](settings: Settings, task: str, pretrained: Pretrained) -> Settings:
    """The settings, with the old model's heads, decoding and knowledge wherever the user chose none."""
    if not pretrained.ours:
        return settings
    kept: dict[str, Any] = {}
    if knowledge := pretrained.ours.knowledge:
        kept |= {"knowledge": pretrained.folder / GRAPH, "fusion": knowledge["fusion"]}
        if "fusion" not in settings.model_fields_set or knowledge["fusion"] == settings.fusion:
            kept |= knowledge.get("tree", {})
    if old := old_model(task, pretrained):
        settings, layer = settings.for_fine_tuning(), old.heads[0].arguments
        kind = layer.get("identifier", old.heads[0].kind)  # a kind that --head cannot name is the script's own
        kept |= {
            "head": kind if kind in (*POINTERS, "crf") else None,
            "rope": layer.get("RoPE", layer.get("rope", True)),
        }
        kept |= {"flat": None if old.flat else False, "entity_types": old.outputs_entity_types}
        kept |= {"span_pairs": old.has_head("pairs"), "symmetric": tuple(old.symmetric)}
        for name in ("global_features", "beam_width"):
            kept |= {name: old.training[name]} if name in old.training else {}
    unset = type(settings).model_fields.keys() - settings.model_fields_set
    return settings.model_copy(update={name: kept[name] for name in unset & kept.keys()})


def with_old_labels(corpus: Corpus, task: str, pretrained: Pretrained) -> Corpus:
    """Adds the old model's predictions for each label that occurs nowhere in the new data.

    Nobody looked for such a label, so its absence says nothing. Leaving it out of the loss is not enough, since the
    shared weights would drift. A pointer's entities come as soft labels, under the key `SOFT_LABEL`.
    """
    if not (old := old_model(task, pretrained)):
        return corpus
    teacher = Extractor.load(pretrained.folder)
    wanted = set(old.labels).intersection(corpus.schema.labels) if corpus.schema else None
    if is_soft := len(old.heads) == 1 and HEADS[old.heads[0].kind].is_pointer:
        teacher = teacher.with_overlaps()

    if absent := sorted(set(old.labels if wanted is None else wanted) - labels_in(corpus.train, *_SECTIONS)):
        log(f"The new data has no {', '.join(absent)}, so the old model labels these in it.")
    present = {section: labels_in(corpus.train, section) for section in _SECTIONS}
    roles = {label for record in corpus.train for label, _ in items(record, "arguments")}
    records = []
    for record, found in zip(
        cast(Any, corpus.train), cast(Any, teacher.predict(corpus.texts, PLAUSIBLE if is_soft else None)), strict=True
    ):
        record = record | {"events": [_with_old_roles(event, found["events"], roles) for event in record["events"]]}
        for section in _SECTIONS:
            record[section] = record[section] + [
                item | {SOFT_LABEL: item["score"]} if is_soft else item
                for item in found[section]
                if item["label"] not in present[section] and (wanted is None or item["label"] in wanted)
            ]
        records.append(record)
    return replace(corpus, train=records)


def _with_old_roles(event: Any, predicted: list[Any], present: set[str]) -> Any:
    """The event, with the predicted arguments of its trigger whose roles are not `present` in the new data."""
    added = [
        argument
        for other in predicted
        if (other["label"], offsets(other["trigger"])) == (event["label"], offsets(event["trigger"]))
        for argument in other["arguments"]
        if f"{event['label']}/{argument['role']}" not in present
    ]
    return event | {"arguments": event["arguments"] + added}

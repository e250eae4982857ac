"""Precision, recall and F1 on exact matches, overall and for each label."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

from gplinker.data.config import ModelConfig
from gplinker.data.records import Record, Span

Metrics = dict[str, dict[str, Any]]
SECTIONS = {
    "ner": ["entities"],
    "re": ["relations"],
    "ee": ["events", "arguments"],
    "joint": ["entities", "relations", "events", "arguments"],
}


def items(record: Record, section: str, by_string: bool = False) -> dict[tuple, Any]:
    """The items of one section, by what must be equal for a match. Each key starts with the label.

    By string, case and white space are ignored, as in the original's comparison of tokens.
    """

    def key(span: Span | None) -> Hashable:
        if span is None:
            return None
        if by_string or span["start"] is None:
            return "".join(span["text"].lower().split())
        return span["start"], span["end"]

    if section == "entities":
        return {(entity["label"], key(entity)): entity for entity in record["entities"]}
    if section == "relations":
        return {(item["label"], key(item["subject"]), key(item["object"])): item for item in record["relations"]}
    found: dict[tuple, Any] = {}
    for event in record["events"]:
        arguments = {(f"{event['label']}/{span['role']}", key(span)): span for span in event["arguments"]}
        found |= (
            {(event["label"], key(event["trigger"]), frozenset(arguments)): event} if section == "events" else arguments
        )
    return found


def rates(correct: int, predicted: int, gold: int) -> dict[str, Any]:
    return {
        "precision": correct / max(predicted, 1),
        "recall": correct / max(gold, 1),
        "f1": 2 * correct / max(predicted + gold, 1),
        "correct": correct,
        "predicted": predicted,
        "gold": gold,
    }


def score_section(gold: Sequence[Record], predicted: Sequence[Record], section: str) -> dict[str, Any]:
    by_string = any(record.get("inferred_offsets") for record in gold)
    counts: list[Counter[str]] = [Counter(), Counter(), Counter()]
    for wanted, got in zip(gold, predicted, strict=True):
        truth, guess = (items(record, section, by_string).keys() for record in (wanted, got))
        for count, keys in zip(counts, (truth & guess, guess, truth), strict=True):
            count.update(key[0] for key in keys)
    labels = {label: rates(*(count[label] for count in counts)) for label in sorted(counts[1] | counts[2])}
    return rates(*(count.total() for count in counts)) | {"labels": labels}


def score(gold: Sequence[Record], predicted: Sequence[Record], config: ModelConfig) -> Metrics:
    """The metrics of a model's task. Gold that no model could give still counts against recall."""
    sections = SECTIONS[config.task] + ["entities"] * (config.task == "re" and config.has_head("entities"))
    metrics = {section: score_section(gold, predicted, section) for section in sections}
    if config.task == "joint":
        from gplinker.decoding.joint.metrics import oneie_scores

        metrics |= oneie_scores(list(gold), list(predicted), config)
        metrics = {name: found for name, found in metrics.items() if found["gold"] or found["predicted"]}
    return metrics


def headline(metrics: Metrics, task: str) -> float:
    """The one figure by which epochs and thresholds are chosen: the mean F1 of the task's own sections."""
    scores = [metrics[section]["f1"] for section in SECTIONS[task] if section in metrics]
    return sum(scores) / max(len(scores), 1)


def format_table(metrics: Metrics) -> str:
    """Labels stand last, since Chinese ones have no fixed width."""
    lines = [f"{'precision':>9} {'recall':>7} {'F1':>7} {'gold':>7}"]
    for section, overall in metrics.items():
        for name, row in [
            (section, overall),
            *((f"  {label}", row) for label, row in overall.get("labels", {}).items()),
        ]:
            lines.append(f"{row['precision']:9.2%} {row['recall']:7.2%} {row['f1']:7.2%} {row['gold']:7}  {name}")
    return "\n".join(lines)

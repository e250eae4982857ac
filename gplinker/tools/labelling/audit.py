"""Lists the labels most likely to be wrong. A doubt's `score` is the evidence against a label, as log-odds."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from gplinker.core.records import Record, offsets
from gplinker.core.tasks import TASKS
from gplinker.knowledge.matching import Matcher, by_characters, fold
from gplinker.metrics.matching import as_scored, items

if TYPE_CHECKING:
    from gplinker.inference.extractor import Extractor

FAINTEST = 1e-5  # the lowest score that is asked of the model
CONFIDENT = 0.8  # an unlabelled item that scores more is doubted, and so is a labelled one below 1 − this

Doubt = dict[str, Any]


def audit(records: Sequence[Record], lines: Sequence[int], model: Extractor | None = None) -> list[Doubt]:
    """The doubts about a file's labels, the worst first.

    Args:
        records, lines: the file's records, and the line on which each starts.
        model: if given, its confident disagreements are added. It may have been trained on these very records.

    Returns:
        For each doubt: `line`, `kind`, `score`, `section`, the `labelled` item and the `suggested` one, either of which
        may be None, and the record's `text`.

    Example:
        >>> def record(label):
        ...     entity = {"label": label, "text": "杭州", "start": 0, "end": 2}
        ...     return {"text": "杭州", "entities": [entity], "relations": [], "events": []}
        >>> [doubt] = audit([record("地点"), record("人物"), record("地点")], [1, 2, 3])
        >>> doubt["line"], doubt["kind"], doubt["suggested"]["label"]
        (2, 'conflict', '地点')
    """
    merged: dict[tuple, Doubt] = {}
    found = *(_disagreements(records, model) if model else ()), *_conflicts(records), *_repeats(records)
    for index, doubt in found:
        key = index, doubt["section"], _identity(doubt["labelled"] or doubt["suggested"], doubt["section"])
        if key in merged:  # independent evidence adds up
            merged[key]["score"] += doubt["score"]
        else:
            merged[key] = {"line": lines[index], **doubt, "text": records[index]["text"]}
    ranked = sorted(merged.values(), key=lambda doubt: -doubt["score"])
    return [doubt | {"score": round(doubt["score"], 2)} for doubt in ranked]


def _doubt(kind: str, score: float, section: str, labelled: Any, suggested: Any) -> Doubt:
    return {"kind": kind, "score": score, "section": section, "labelled": labelled, "suggested": suggested}


def _spans(item: Any, section: str) -> list[Any]:
    if section == "events":
        return [item["trigger"]] if item["trigger"] else []
    return [item["subject"], item["object"]] if section == "relations" else [item]


def _identity(item: Any, section: str) -> tuple:
    return item.get("label") or item["role"], *map(offsets, _spans(item, section))


def _conflicts(records: Sequence[Record]) -> Iterator[tuple[int, Doubt]]:
    """A string, or a pair of them, that more often has another label. Several labels in one place are no conflict."""
    for section in ("entities", "relations", "events"):
        places: dict[tuple, dict[tuple, list]] = defaultdict(lambda: defaultdict(list))
        for index, record in enumerate(records):
            for item in record[section]:
                if spans := _spans(item, section):
                    places[tuple(fold(span["text"]) for span in spans)][index, *map(offsets, spans)].append(item)
        for uses in places.values():
            counts = Counter(item["label"] for here in uses.values() for item in here)
            for (index, *_), here in uses.items():
                own = {item["label"] for item in here}
                rival = max(counts.keys() - own, key=lambda label: (counts[label], label), default=None)
                if rival and counts[rival] >= max(map(counts.__getitem__, own)):
                    odds = (counts[rival] + 0.5) / (counts[here[0]["label"]] - 0.5)
                    yield index, _doubt("conflict", math.log(odds), section, here[0], here[0] | {"label": rival})


def _repeats(records: Sequence[Record]) -> Iterator[tuple[int, Doubt]]:
    """A name that is labelled elsewhere, and here is not, or has other edges."""
    labels: dict[str, Counter[str]] = defaultdict(Counter)
    for entity in (entity for record in records for entity in record["entities"]):
        labels[fold(entity["text"])][entity["label"]] += 1
    names, missed = list(labels), defaultdict(list)
    matcher = Matcher((name, number) for number, name in enumerate(names) if len(name) > 1)
    for index, record in enumerate(records):
        if not record["text"].strip():
            continue
        window = by_characters(record["text"])
        owners = {offset: entity for entity in record["entities"] for offset in range(*offsets(entity) or (0, 0))}
        places = set(map(offsets, record["entities"]))
        for first, last, number in matcher.find(window):
            span: Any = window.span(first, last)
            other = next(filter(None, map(owners.get, range(span["start"], span["end"]))), None)
            is_near = other and abs(other["start"] - span["start"]) + abs(other["end"] - span["end"]) <= 2
            if offsets(span) not in places and (is_near or not other):
                missed[names[number]].append((index, other, span))
    for name, cases in missed.items():
        for index, other, span in cases:
            against = len(cases) + (labels[fold(other["text"])].total() - 1 if other else 0)
            if labels[name].total() >= against:
                suggested = {"label": labels[name].most_common(1)[0][0], **span}
                score = math.log((labels[name].total() + 0.5) / (against - 0.5))
                yield index, _doubt("edges" if other else "unlabelled", score, "entities", other, suggested)


def _disagreements(records: Sequence[Record], model: Extractor) -> Iterator[tuple[int, Doubt]]:
    """Labels that the model finds unlikely, each with its likeliest rival; and likely items that have no label."""
    config = model.config
    floor = 0.01 if config.has_links else FAINTEST  # links are too many to decode below that
    for index, pair in enumerate(zip(records, model.with_overlaps().stream(records, floor), strict=True)):
        record, predicted = as_scored(pair, config.symmetric)
        for section in TASKS[config.task].sections:
            gold, guesses = (
                _scored(each, section, record.get("inferred_offsets", False)) for each in (record, predicted)
            )
            extra = {key: guess for key, guess in guesses.items() if key not in gold and guess["score"] > 0.3}
            explained = set()
            for key, item in gold.items():
                chance = guesses[key]["score"] if key in guesses else floor
                if chance < 1 - CONFIDENT and all(map(offsets, _spans(item, section))):
                    rivals = [other for other in extra if _overlap(item, extra[other], section)]
                    rival = max((extra[other] for other in rivals), key=lambda guess: guess["score"], default=None)
                    explained.update(rivals)
                    score = -_logit(chance) + (max(_logit(rival["score"]), 0) if rival else 0)
                    yield index, _doubt("model", score, section, item, rival)
            for key, guess in extra.items():
                if key not in explained and guess["score"] > CONFIDENT:
                    yield index, _doubt("model", _logit(guess["score"]), section, None, guess)


def _scored(record: Record, section: str, by_string: bool) -> dict[tuple, Any]:
    """Events count by their triggers here, since their arguments are a section of their own."""
    found = items(record, section, by_string)
    return {key[:2]: event for key, event in found.items()} if section == "events" else found


def _overlap(first: Any, second: Any, section: str) -> bool:
    pairs = zip(*(map(offsets, _spans(item, section)) for item in (first, second)), strict=False)
    return all(one and other and one[0] < other[1] and other[0] < one[1] for one, other in pairs)


def _logit(score: float) -> float:
    return math.log(max(score, FAINTEST) / max(1 - score, FAINTEST))

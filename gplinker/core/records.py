"""The one record type, for training data and predictions alike. Records are plain JSON objects.

Offsets count code points of the untouched text, end exclusive. Keys not named here (`id`) pass through.
"""

import json
from collections.abc import Iterator
from typing import NotRequired, TypedDict

from gplinker.core.errors import UserError

MAX_TEXT_LENGTH = 1_000_000
SOFT_LABEL = "gplinker:soft_label"  # in training, the key of a probability on an entity that a model added
PRELABELLED = "prelabelled"  # true on a record whose entities are a term list's matches, so that others may be missing

Place = tuple[int, int]


class Span(TypedDict):
    """A stretch of the text. Offsets are null for a class-valued argument and for an unplaced mention."""

    text: str
    start: int | None
    end: int | None
    unplaced: NotRequired[bool]  # gold that was not found in the text, or is discontinuous


class Entity(Span):
    label: str
    score: NotRequired[float]


class Relation(TypedDict):
    label: str
    subject: Span  # either end may also have a `label`, its entity type
    object: Span
    score: NotRequired[float]


class Argument(Span):
    role: str
    score: NotRequired[float]


class Event(TypedDict):
    label: str
    trigger: Span | None
    arguments: list[Argument]
    score: NotRequired[float]


class Record(TypedDict):
    """A text with its annotations or predictions. It is a plain dict, and may hold other keys, such as `id`.

    Args:
        text: the untouched text. Offsets count its code points, and an end is exclusive.
        entities: each with `label`, `text`, `start` and `end`.
        relations: each with `label`, `subject` and `object`.
        events: each with `label`, `trigger` and `arguments`, which have a `role`.

    Example:
        >>> place = {"label": "地点", "text": "杭州", "start": 1, "end": 3}
        >>> record = Record(text="在杭州", entities=[place], relations=[], events=[])
        >>> record["text"][place["start"] : place["end"]]
        '杭州'
    """

    text: str
    entities: list[Entity]
    relations: list[Relation]
    events: list[Event]
    inferred_offsets: NotRequired[bool]  # the file gave strings, not offsets, so the record is scored by strings


def empty_record(text: str) -> Record:
    return {"text": text, "entities": [], "relations": [], "events": []}


def offsets(span: Span | None) -> Place | None:
    if span is None or span["start"] is None or span["end"] is None:
        return None
    return span["start"], span["end"]


def span_at(text: str, start: int, end: int) -> Span:
    return {"text": text[start:end], "start": start, "end": end}


def spans_of(record: Record) -> Iterator[Span]:
    """Every span of a record, wherever it stands."""
    yield from record["entities"]
    for relation in record["relations"]:
        yield relation["subject"]
        yield relation["object"]
    for event in record["events"]:
        if event["trigger"]:
            yield event["trigger"]
        yield from event["arguments"]


def copied(record: Record) -> Record:
    """A copy of a record's text and annotations, in which no two items share a span."""
    return json.loads(json.dumps({key: value for key, value in record.items() if key in Record.__annotations__}))


def check_text(text: object) -> str:
    """Returns `text` if a model can take it."""
    if not isinstance(text, str):
        raise UserError(f"a text must be a string, but got {type(text).__name__}")
    if len(text) > MAX_TEXT_LENGTH:
        raise UserError(f"the text has {len(text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}; split it")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise UserError(f"the text holds half of a UTF-16 surrogate pair at offset {error.start}") from error
    return text

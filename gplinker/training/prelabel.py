"""Labels texts with a term list's matches."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, cast

from gplinker.core.errors import UserError
from gplinker.core.records import PRELABELLED, Record, empty_record
from gplinker.inputs.wordpiece import IDEOGRAPH
from gplinker.knowledge.graph import Graph
from gplinker.knowledge.masking import segmenter
from gplinker.knowledge.matching import by_characters


def prelabel(texts: Iterable[Mapping[str, Any]], terms: Graph) -> Iterator[Record]:
    """A record for each text, with the longest matches as entities. Each has its term's first type as its label.

    Args:
        texts: objects with "text", whose other keys pass through.
        terms: a term list, or a graph with "is a" facts.

    Example:
        >>> next(prelabel([{"text": "周岚在杭州。"}], Graph([("杭州", "type", "地点")])))["entities"]
        [{'label': '地点', 'text': '杭州', 'start': 3, 'end': 5}]
    """
    typed = Graph(
        (terms.names[term], "type", types[0]) for term in terms.subjects.tolist() if (types := terms.types(term))
    )
    if not len(typed):
        raise UserError("no term in --knowledge has a type; give lines of term<TAB>type")
    for item in texts:
        record = empty_record(item["text"])
        if item["text"].strip():
            window = by_characters(item["text"])
            found: list[Any] = [
                {"label": typed.types(term)[0], **window.span(first, last)}
                for first, last, term in typed.mentions(window)
            ]
            record["entities"] = _whole_words(found, item["text"])
        yield cast(Record, {**item, **record, PRELABELLED: True})


def _whole_words(entities: list[Any], text: str) -> list[Any]:
    """Without single ideographs, and matches that cut a word of jieba's dictionary. Over 9 in 10 of those are wrong."""
    if not (entities and IDEOGRAPH.search(text)):
        return entities
    words = segmenter().tokenize(text, HMM=False)
    inside = {offset for word, start, end in words if IDEOGRAPH.match(word) for offset in range(start + 1, end)}
    return [
        entity
        for entity in entities
        if inside.isdisjoint([entity["start"], entity["end"]]) and not IDEOGRAPH.fullmatch(entity["text"])
    ]

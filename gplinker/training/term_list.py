"""What the labelled texts show about a term list: what its types stand for, and how far to trust it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from gplinker.core.records import Record, spans_of
from gplinker.knowledge.graph import Graph
from gplinker.knowledge.matching import by_characters, fold
from gplinker.metrics.matching import score_section
from gplinker.training.augmentation import Kind, Names, swappable
from gplinker.training.prelabel import prelabel

RELIABLE = 0.6  # the share of a type's labelled matches that must be of one kind
NAMESAKE_MATCHES = 5  # what it counts for that a type has a label's name, in a list where such types are reliable
MADE_FROM_LABELS = 0.9  # the share of once-labelled names that a list must hold
MIN_PRECISION = 0.5  # to prelabel raw text, the share of matches that must be right in the labelled texts
MIN_DENSITY = 0.4  # and how frequent they must be in the raw text, against the entities in the labelled texts
MAX_RECORDS, MAX_TERMS = 5000, 100_000  # that are looked at


def listed_names(records: Sequence[Record], graph: Graph) -> Names:
    """The list's terms, by the kind of span that their type stands for. A type that predicts no kind gives none."""
    kinds, names, subjects = _kinds_of_types(records, graph), defaultdict(list), graph.subjects
    for term in subjects[:: len(subjects) // MAX_TERMS + 1].tolist():
        for name in kinds.keys() & graph.types(term)[:1]:
            names[kinds[name]].append(graph.names[term])
    return dict(names)


def prelabelled(texts: Sequence[str], labelled: Sequence[Record], graph: Graph) -> list[Record]:
    """The texts, with the list's matches as entities, if they have something to teach beside the labelled ones.

    They have not if they are the smaller part, if too many matches are wrong, or if too many names would be negatives.
    """
    if sum(map(len, texts)) <= sum(len(record["text"]) for record in labelled):
        return []
    labelled = labelled[:MAX_RECORDS]
    kinds = {(entity["label"],) for record in labelled for entity in record["entities"]}  # others are roles
    labels = {name: kind[0] for name, kind in _kinds_of_types(labelled, graph).items() if kind in kinds}
    if not labels:
        return []
    plain = ({"text": text} for text in [*(record["text"] for record in labelled), *texts])
    matched = (_renamed(record, labels) for record in prelabel(plain, graph))
    if score_section(labelled, list(islice(matched, len(labelled))), "entities")["precision"] < MIN_PRECISION:
        return []
    records = list(matched)
    return records if _density(records) >= MIN_DENSITY * _density(labelled) else []


def holds_all_labels(records: Sequence[Record], graph: Graph) -> bool:
    """Whether the list holds nearly all names that are labelled only once, as one does that was made from the labels.

    Such a list matches far fewer names in new texts, so a model must not learn that a name needs a match.
    """
    counts = Counter(name for record in records for name in {fold(span["text"]) for span in spans_of(record)})
    once = [name for name, count in counts.items() if count == 1][:MAX_TERMS]
    return bool(once) and sum(bool(list(_terms_named(name, graph))) for name in once) >= MADE_FROM_LABELS * len(once)


def _kinds_of_types(records: Sequence[Record], graph: Graph) -> dict[str, Kind]:
    """A rare label has too few matches to prove its type, so types that are named after labels vouch for each other."""
    counts: dict[str, Counter[Kind]] = defaultdict(Counter)
    labels = set[str]()
    for record in records[:MAX_RECORDS]:
        for (start, end), kind in swappable(record).items():
            labels.update(kind if len(kind) == 1 else ())
            for term in _terms_named(record["text"][start:end], graph):
                for name in graph.types(term)[:1]:
                    counts[name][kind] += 1
    if _is_reliable(sum(counts[name][name,] for name in labels), sum(counts[name].total() for name in labels)):
        for name in labels:
            counts[name][name,] += NAMESAKE_MATCHES
    return {name: kind for name, found in counts.items() for kind in found if _is_reliable(found[kind], found.total())}


def _is_reliable(agreeing: int, matches: int) -> bool:
    return agreeing >= RELIABLE * (matches + 2)


def _renamed(record: Record, labels: dict[str, str]) -> Record:
    """With the entities whose types stand for a label."""
    record["entities"] = [
        entity | {"label": labels[entity["label"]]} for entity in record["entities"] if entity["label"] in labels
    ]
    return record


def _density(records: Sequence[Record]) -> float:
    return sum(len(record["entities"]) for record in records) / max(sum(len(record["text"]) for record in records), 1)


def _terms_named(name: str, graph: Graph) -> Iterator[int]:
    if name.strip():
        window = by_characters(name)
        yield from (term for first, last, term in graph.mentions(window) if last - first + 1 == len(window.starts))

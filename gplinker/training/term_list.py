"""What the labelled texts show about a term list: what its types stand for, and whether it gives the labels away."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from gplinker.core.records import Record, spans_of
from gplinker.knowledge.graph import Graph
from gplinker.knowledge.matching import by_characters, fold
from gplinker.training.augmentation import Kind, Names, swappable

RELIABLE = 0.6  # the share of a type's labelled matches that must be of one kind
NAMESAKE_MATCHES = 5  # what it counts for that a type has a label's name, in a list where such types are reliable
MADE_FROM_LABELS = 0.9  # the share of once-labelled names that a list must hold
MAX_RECORDS, MAX_TERMS = 5000, 100_000  # that are looked at


def listed_names(records: Sequence[Record], graph: Graph) -> Names:
    """The list's terms, by the kind of span that their type stands for. A type that predicts no kind gives none."""
    kinds, names, subjects = _kinds_of_types(records, graph), defaultdict(list), graph.subjects
    for term in subjects[:: len(subjects) // MAX_TERMS + 1].tolist():
        for name in kinds.keys() & graph.types(term)[:1]:
            names[kinds[name]].append(graph.names[term])
    return dict(names)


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


def _terms_named(name: str, graph: Graph) -> Iterator[int]:
    if name.strip():
        window = by_characters(name)
        yield from (term for first, last, term in graph.mentions(window) if last - first + 1 == len(window.starts))

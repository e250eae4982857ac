"""A knowledge graph: numbered names, an array of triples, and a matcher for its subjects."""

import re
from array import array
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from gplinker.core.windows import Window
from gplinker.knowledge.matching import Matcher, Mention, fold
from gplinker.knowledge.triples import Triple, read_triples, write_triples

_TYPING = re.compile("(?i)(entity[ _]?)?(type|category|class)|is[ _]?a|instance[ _]?of|(实体)?(类型|类别)|分类")


class Graph:
    """Triples in the order given, each once. Names that fold to the same form are one, spelt as first seen.

    Attributes:
        names: the subjects and objects. An entity is an index into this list.
        predicates: the predicates' names.
        triples: int32 [count, 3], as (subject, predicate, object).
    """

    def __init__(self, triples: Iterable[Triple] = ()) -> None:
        entities, predicates, flat = _Numbering(), _Numbering(), array("i")
        for subject, predicate, object_ in triples:
            flat.extend((entities[subject], predicates[predicate], entities[object_]))
        self.names, self.predicates = entities.names, predicates.names
        self.triples = _distinct(np.array(flat, np.int32).reshape(-1, 3))
        subjects = self.triples[:, 0]
        self._by_subject = np.argsort(subjects, kind="stable").astype(np.int32)
        self._bounds = np.append(0, np.bincount(subjects, minlength=len(self.names)).cumsum())

    @classmethod
    def load(cls, path: str | Path, encoding: str = "utf-8") -> Graph:
        """Reads lines of `subject<TAB>predicate<TAB>object`, or of `term<TAB>type`."""
        return cls(read_triples(path, encoding))

    def save(self, path: str | Path) -> None:
        """Writes tab-separated UTF-8 triples, from which `load` gives the same graph."""
        write_triples(path, self)

    def __iter__(self) -> Iterator[Triple]:
        for subject, predicate, object_ in zip(*(column.data for column in self.triples.T), strict=True):
            yield self.names[subject], self.predicates[predicate], self.names[object_]

    def __len__(self) -> int:
        return len(self.triples)

    def __bool__(self) -> bool:
        return True  # so that `if graph:` does not take an empty graph for none

    @property
    def subjects(self) -> np.ndarray:
        """The entities that can be found in a text."""
        return np.flatnonzero(np.diff(self._bounds))

    def facts(self, entity: int) -> np.ndarray:
        """The (predicate, object) rows of a subject, in the order given."""
        return self.triples[self._by_subject[self._bounds[entity] : self._bounds[entity + 1]], 1:]

    def types(self, entity: int) -> list[str]:
        """A term's types, in the order given: the second cell of a term list, or the objects of "is a" and its like."""
        return [self.names[name] for predicate, name in self.facts(entity).tolist() if predicate in self._typing]

    def mentions(self, window: Window) -> list[Mention]:
        """The subjects named in a window, in text order, without overlaps."""
        return self._matcher.find(window)

    @cached_property
    def _typing(self) -> set[int]:
        return {number for number, name in enumerate(self.predicates) if _TYPING.fullmatch(name)}

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher((fold(self.names[entity]), entity) for entity in self.subjects.tolist())


class _Numbering(dict[str, int]):
    """Gives each new name the next number. It holds both spellings and folded forms, so each is folded once."""

    def __init__(self) -> None:
        self.names: list[str] = []

    def __missing__(self, name: str) -> int:
        folded, fresh = fold(name), len(self.names)
        number = self.setdefault(name if folded == name else folded, fresh)
        if number == fresh:
            self.names.append(name)
        self[name] = number
        return number


def _distinct(rows: np.ndarray) -> np.ndarray:
    """The first of each set of equal rows, in their order."""
    order = np.lexsort(rows.T)
    repeats = order[1:][(rows[order[1:]] == rows[order[:-1]]).all(axis=1)]
    return np.delete(rows, repeats, axis=0)

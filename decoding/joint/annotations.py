"""A record's annotations as a graph of named labels, and a count of what a graph cannot hold."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from gplinker.data.records import Record, Span
from gplinker.decoding.joint.graph import UNTYPED

Place = tuple[int, int]
NamedEdge = tuple[Place, Place, str]


def offsets(span: Span | None) -> Place | None:
    if span is None or span["start"] is None or span["end"] is None:
        return None
    return span["start"], span["end"]


@dataclass
class Annotations:
    """A node is a place with one type, the first that the record gives it. Events that share a trigger are one node."""

    entities: dict[Place, str] = field(default_factory=dict)
    triggers: dict[Place, str] = field(default_factory=dict)
    relations: set[NamedEdge] = field(default_factory=set)
    roles: set[NamedEdge] = field(default_factory=set)
    unfit: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, record: Record, locate: Callable[[Span | None], Place | None] = offsets) -> "Annotations":
        """Spans for which `locate` gives None are left out, with their edges."""
        found = cls()
        for entity in record["entities"]:
            if (place := locate(entity)) and found.entities.setdefault(place, entity["label"]) != entity["label"]:
                found.unfit["entities with a second type"] += 1
        for relation in record["relations"]:
            ends = [found._end(span, locate, "relation ends") for span in (relation["subject"], relation["object"])]
            if ends[0] and ends[0] == ends[1]:
                found.unfit["relations of an entity with itself"] += 1
            elif ends[0] and ends[1]:
                found.relations.add((ends[0], ends[1], relation["label"]))
        for event in record["events"]:
            trigger = locate(event["trigger"])
            if not event["trigger"]:
                found.unfit["events without a trigger"] += 1
            elif trigger in found.triggers:
                found.unfit["events on another event's trigger"] += 1
            is_node = trigger and found.triggers.setdefault(trigger, event["label"]) == event["label"]
            for argument in event["arguments"]:
                if (place := found._end(argument, locate, "arguments")) and trigger and is_node:
                    found.roles.add((trigger, place, argument["role"]))
        return found

    def _end(self, span: Span, locate: Callable[[Span | None], Place | None], name: str) -> Place | None:
        """The entity at the end of an edge, which is added if the record does not list it."""
        if span.get("is_event"):
            self.unfit[f"{name} that are themselves events"] += 1
            return None
        if span["start"] is None:
            self.unfit[f"{name} that are no span of the text"] += 1
        if place := locate(span):
            self.entities.setdefault(place, UNTYPED)
        return place

"""A record's annotations as a graph of named labels, and a count of what a graph cannot hold."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from gplinker.core.records import Place, Record, Span, offsets, span_at
from gplinker.core.windows import Window
from gplinker.decoding.crf import flatten
from gplinker.decoding.joint.graph import UNTYPED

NamedEdge = tuple[Place, Place, str]


@dataclass
class Annotations:
    """A node is a place with one type, the first that the record gives it. Events that share a trigger are one node."""

    entities: dict[Place, str] = field(default_factory=dict)
    triggers: dict[Place, str] = field(default_factory=dict)
    relations: set[NamedEdge] = field(default_factory=set)
    roles: set[NamedEdge] = field(default_factory=set)
    unfit: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, record: Record) -> Annotations:
        """Places are offsets. Spans that have none are left out, with their edges."""
        found = cls()
        for entity in record["entities"]:
            if (place := offsets(entity)) and found.entities.setdefault(place, entity["label"]) != entity["label"]:
                found.unfit["entities with a second type"] += 1
        for relation in record["relations"]:
            ends = [found._end(span, "relation ends") for span in (relation["subject"], relation["object"])]
            if ends[0] and ends[0] == ends[1]:
                found.unfit["relations of an entity with itself"] += 1
            elif ends[0] and ends[1]:
                found.relations.add((ends[0], ends[1], relation["label"]))
        for event in record["events"]:
            trigger = offsets(event["trigger"])
            if not event["trigger"]:
                found.unfit["events without a trigger"] += 1
            is_node = trigger and found.triggers.setdefault(trigger, event["label"]) == event["label"]
            if trigger and not is_node:
                found.unfit["events on the trigger of an event of another type"] += 1
            for argument in event["arguments"]:
                if (place := found._end(argument, "arguments")) and trigger and is_node:
                    found.roles.add((trigger, place, argument["role"]))
        return found

    def placed(self, window: Window) -> Annotations:
        """The part that lies in a window, with first and last positions for places."""
        entities, triggers = (
            {place: found for place in nodes if (found := window.locate(span_at(window.text, *place)))}
            for nodes in (self.entities, self.triggers)
        )
        return self._moved(entities, triggers)

    def flat(self) -> Annotations:
        """The part of a window's graph that tags can spell: no two entities overlap, and no two triggers."""
        entities, triggers = (
            {
                (first, last): (first, last)
                for _, first, last in flatten(np.array([(0, *place) for place in nodes])).tolist()
            }
            for nodes in (self.entities, self.triggers)
        )
        return self._moved(entities, triggers)

    def _moved(self, entities: dict[Place, Place], triggers: dict[Place, Place]) -> Annotations:
        """Keeps the given nodes, at their new places. Nodes that land on one place become one."""

        def edges(old: set[NamedEdge], sources: dict[Place, Place]) -> set[NamedEdge]:
            return {(sources[a], entities[b], label) for a, b, label in old if a in sources and b in entities}

        return Annotations(
            {new: self.entities[old] for old, new in entities.items()},
            {new: self.triggers[old] for old, new in triggers.items()},
            {edge for edge in edges(self.relations, entities) if edge[0] != edge[1]},
            edges(self.roles, triggers),
        )

    def _end(self, span: Span, name: str) -> Place | None:
        """The entity at the end of an edge, which is added if the record does not list it."""
        if span.get("is_event"):
            self.unfit[f"{name} that are themselves events"] += 1
            return None
        if span["start"] is None:
            self.unfit[f"{name} that are no span of the text"] += 1
        if place := offsets(span):
            self.entities.setdefault(place, UNTYPED)
        return place

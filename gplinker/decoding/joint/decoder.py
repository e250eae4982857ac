"""A graph head's scores as a record whose arguments and relation ends are its own entities."""

import logging
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from gplinker.core.config import ModelConfig
from gplinker.core.records import Argument, Entity, Event, Record, Relation, empty_record, offsets
from gplinker.core.windows import Window
from gplinker.decoding.joint.candidates import REACH, SEARCH_THRESHOLD, Mention, read_candidates, with_arguments_lifted
from gplinker.decoding.joint.coordination import split_event
from gplinker.decoding.joint.features import feature_numbers
from gplinker.decoding.joint.graph import UNTYPED, Edge, Graph, GraphSchema
from gplinker.decoding.joint.incremental import Gains, NoGains
from gplinker.decoding.joint.merging import merge_graphs
from gplinker.decoding.joint.search import BeamSearch
from gplinker.decoding.overlaps import without_overlaps
from gplinker.decoding.relation_types import RelationTypes
from gplinker.decoding.scores import probability


class _ScoredGraph(NamedTuple):
    """Nodes with their types, and edges with what each adds to the graph's score."""

    entities: list[tuple[Mention, int]]
    triggers: list[tuple[Mention, int]]
    relations: dict[Edge, float]
    roles: dict[Edge, float]


class JointDecoder:
    """Finds the best graph at a score of 0.5, whatever the threshold, so that a threshold only filters the items.

    A node's score is its span's, but see `with_arguments_lifted`. An edge's is what it adds to that graph's score, or
    an end's if that is lower.
    """

    def __init__(self, config: ModelConfig) -> None:
        head = config.head("graph")
        self._schema, self._flat = GraphSchema.from_labels(head.labels), config.flat
        self._features = feature_numbers(self._schema) if head.arguments["features"] else {}
        self._width, self._max_nodes = head.options["beam_width"], head.arguments["max_nodes"]
        self._lifts = head.arguments.get("boundaries", False)  # from a mean, roles cannot tell a span's edges
        self._distributive = head.options.get("distributive", {})
        self._types = RelationTypes(config) if "types" in head.options else None

    def __call__(self, scores: dict[str, list[np.ndarray]], window: Window, threshold: float) -> Record:
        arrays = with_arguments_lifted(scores["graph"], self._schema) if self._lifts else scores["graph"]
        graph = self._graph(arrays, len(window.ids), threshold)
        if self._max_nodes in (len(graph.entities), len(graph.triggers)):
            _warn_of_cap(self._max_nodes)
        return self._record(graph, window, threshold)

    def merge(self, text: str, windows: Sequence[Window], parts: Sequence[Record]) -> Record:
        """Joins the windows' records. An edge's end may come from another window, with a lower score there."""
        record = merge_graphs(text, windows, parts, self._schema, self._flat)
        entities = {offsets(entity): entity for entity in record["entities"]}
        for relation in record["relations"]:
            _cap_score(relation, entities[offsets(relation["subject"])], entities[offsets(relation["object"])])
        record["events"] = without_overlaps(record["events"], per="label")  # the others are near-copies
        for event in record["events"]:
            for argument in event["arguments"]:
                _cap_score(argument, event, entities[offsets(argument)])
            event["arguments"] = without_overlaps(event["arguments"], per="role")
        record["events"] = [
            part
            for event in record["events"]
            for part in split_event(event, self._distributive.get(event["label"], ()))
        ]
        if self._types:
            labels = {place: entity["label"] for place, entity in entities.items() if entity["label"] != UNTYPED}
            record["relations"] = self._types.labelled(record["relations"], labels)
        return record

    def _graph(self, arrays: list[np.ndarray], length: int, threshold: float) -> _ScoredGraph:
        """The best graph. A threshold below the search's adds the weaker nodes and edges, which never change it."""
        gains = Gains(self._schema, self._features, arrays[-1]) if self._features else NoGains(self._schema)
        search = BeamSearch(gains, self._width, REACH)
        reach = REACH if self._features else 0.0  # only features can lift an edge over the threshold
        read = partial(read_candidates, arrays, self._schema, length, reach=reach, flat=self._flat)
        entities, triggers, candidates = read(SEARCH_THRESHOLD)
        graph, relation_logits, role_logits = search.decode(candidates)
        weak: Sequence[dict[Edge, float]] = [{}, {}]
        if threshold < SEARCH_THRESHOLD:
            entities, triggers, candidates = read(threshold)
            graph = _with_weak_nodes(graph, entities, triggers)
            weak = [
                {edge: min(logit, SEARCH_THRESHOLD) for edge, logit in edges.items()}
                for edges in search.additions(graph, candidates)
            ]
        return _ScoredGraph(
            list(zip(entities, graph.entities, strict=True)),
            list(zip(triggers, graph.triggers, strict=True)),
            dict(zip(graph.relations, relation_logits, strict=True)) | weak[0],
            dict(zip(graph.roles, role_logits, strict=True)) | weak[1],
        )

    def _record(self, graph: _ScoredGraph, window: Window, threshold: float) -> Record:
        """The items whose logits are above `threshold`."""
        schema, record = self._schema, empty_record(window.text)

        def above(edges: dict[Edge, float], sources: list[tuple[Mention, int]]) -> Iterator[tuple[Edge, float]]:
            for edge, logit in edges.items():
                lowest = min(logit, sources[edge[0]][0].logit, graph.entities[edge[1]][0].logit)
                if lowest > threshold:
                    yield edge, probability(lowest)

        spans = [window.span(entity.first, entity.last) for entity, _ in graph.entities]
        record["entities"] = [
            {"label": schema.entity_types[label], **span, "score": probability(entity.logit)}
            for (entity, label), span in zip(graph.entities, spans, strict=True)
            if entity.logit > threshold
        ]
        for (source, target, label), score in above(graph.relations, graph.entities):
            if schema.symmetric[label]:
                source, target = sorted((source, target))
            subject, object_ = spans[source].copy(), spans[target].copy()
            record["relations"].append(
                {"label": schema.relations[label], "subject": subject, "object": object_, "score": score}
            )
        events: dict[int, Event] = {
            index: {
                "label": schema.event_types[label],
                "trigger": window.span(trigger.first, trigger.last),
                "arguments": [],
                "score": probability(trigger.logit),
            }
            for index, (trigger, label) in enumerate(graph.triggers)
            if trigger.logit > threshold
        }
        for (source, target, label), score in above(graph.roles, graph.triggers):
            events[source]["arguments"].append({"role": schema.roles[label], **spans[target], "score": score})
        record["events"] = list(events.values())
        return record


def _with_weak_nodes(graph: Graph, entities: list[Mention], triggers: list[Mention]) -> Graph:
    """Renumbers a graph to lists that also hold nodes too weak for the search. Those take their likeliest type."""

    def place(searched_types: list[int], mentions: list[Mention]) -> tuple[list[int], list[int]]:
        indices = [index for index, mention in enumerate(mentions) if mention.logit > SEARCH_THRESHOLD]
        types = dict(zip(indices, searched_types, strict=True))
        return indices, [types.get(index, mention.labels[0][0]) for index, mention in enumerate(mentions)]

    entity_at, entity_types = place(graph.entities, entities)
    trigger_at, event_types = place(graph.triggers, triggers)
    relations = [(entity_at[source], entity_at[target], label) for source, target, label in graph.relations]
    roles = [(trigger_at[source], entity_at[target], label) for source, target, label in graph.roles]
    return Graph(entity_types, event_types, relations, roles)


def _cap_score(edge: Relation | Argument, *ends: Entity | Event) -> None:
    if "score" in edge:
        edge["score"] = min(item["score"] for item in (edge, *ends))


@cache
def _warn_of_cap(cap: int) -> None:
    logging.getLogger("gplinker").warning(
        "a window has %d or more entities or triggers, and only the likeliest %d are kept; split such texts", cap, cap
    )

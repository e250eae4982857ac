"""Events, built around their triggers: a trigger takes the arguments that are linked to it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from gplinker.core.config import ModelConfig
from gplinker.core.records import Argument, Event, Record, empty_record
from gplinker.core.windows import Window
from gplinker.decoding.event_cliques import MAX_CLIQUES, MAX_NODES, CliqueDecoder, cliques
from gplinker.decoding.overlaps import apart
from gplinker.decoding.scores import probability, strongest

FAINTEST = -6.0  # the lowest logit of the span head that the pair scorer can make up for
ROLE_SHARE = 0.5  # of the pair scorer in an argument's logit; the span head has the rest
LINK_SLACK = 1.0  # in logits: a link to the trigger lowers an argument's score only if it is this much weaker
SPLIT = -0.5  # two arguments of one role are in different events if their link's logit is lower
SECOND_EVENT = 1.0  # in logits: how much more evidence an argument needs to start a second event on its trigger


def event_decoder(config: ModelConfig) -> TriggerDecoder | CliqueDecoder:
    return TriggerDecoder(config) if config.has_head("pairs") else CliqueDecoder(config)


class _Node(NamedTuple):
    role: str | None  # None for a trigger
    value: str | None  # the class of a class-valued argument
    start: int
    end: int
    logit: float
    number: int  # in the tables of links


class TriggerDecoder:
    """The `arguments` head's labels are [event type, role, class]. The `pairs` head's are None and the roles."""

    def __init__(self, config: ModelConfig) -> None:
        head = config.head("arguments")
        self._labels, self._without_trigger = head.labels, head.options["without_trigger"]
        self._type_of = np.array([config.labels.index(event_type) for event_type, _, _ in head.labels])
        self._roles = {role: column for column, role in enumerate(config.head("pairs").labels)}

    def __call__(self, scores: dict[str, Any], window: Window, threshold: float) -> Record:
        record, found = empty_record(window.text), scores["pairs"]
        cells, logits = scores["arguments"].cells(min(FAINTEST, threshold))
        candidates = found.find(cells[:, 1:])
        types = np.where(candidates >= 0, self._type_of[cells[:, 0]], -1)
        for event_type in np.unique(types[types >= 0]):
            rows = np.flatnonzero(types == event_type)
            rows = rows[strongest(logits[rows], MAX_NODES)]
            nodes = [
                _Node(self._labels[label][1], self._labels[label][2], start, end, logit, number)
                for number, ((label, start, end), logit) in enumerate(
                    zip(cells[rows].tolist(), logits[rows].tolist(), strict=True)
                )
            ]
            label = self._labels[cells[rows[0], 0]][0]
            triggers = _best_of_overlapping([node for node in nodes if not node.role and node.logit > threshold])
            if triggers or label in self._without_trigger:
                pairs = found.pairs[np.ix_(candidates[rows], candidates[rows])]
                links = (pairs[..., 0] + pairs[..., 0].T) / 2
                groups = self._groups(label, nodes, triggers, pairs, links, threshold)
                record["events"] += (_event(label, *group, window) for group in islice(groups, MAX_CLIQUES))
        return record

    def _groups(
        self,
        label: str,
        nodes: list[_Node],
        triggers: list[_Node],
        pairs: np.ndarray,
        links: np.ndarray,
        threshold: float,
    ) -> Iterator[tuple[_Node | None, list[_Node]]]:
        """Each event's trigger and arguments. Arguments that no trigger takes make events where the type allows it."""
        arguments, taken = [node for node in nodes if node.role], set[int]()
        for trigger in triggers:
            rescored = []
            for node in arguments:
                role = node.logit if node.value else pairs[trigger.number, node.number, self._roles[node.role]]
                logit = min(
                    ROLE_SHARE * role + (1 - ROLE_SHARE) * node.logit, links[trigger.number, node.number] + LINK_SLACK
                )
                rescored.append(node._replace(logit=float(logit)))
            members = _best_of_overlapping([node for node in rescored if node.logit > threshold])
            members = [node for node in _second_choices_lowered(members, links) if node.logit > threshold]
            taken.update(node.number for node in members)
            yield from ((trigger, group) for group in _split(members, links))
        if label in self._without_trigger:
            free = _best_of_overlapping([node for node in arguments if node.logit > threshold])
            numbers = [node.number for node in free]
            for clique in cliques((links[np.ix_(numbers, numbers)] > threshold) | np.eye(len(free), dtype=bool)):
                if any(numbers[index] not in taken for index in clique):
                    yield None, [free[index] for index in clique]


def _best_of_overlapping(nodes: list[_Node]) -> list[_Node]:
    """From the likeliest down, each node that overlaps none of its role that was kept before it."""
    ranked = sorted(nodes, key=lambda node: -node.logit)
    kept = apart(((node.start, node.end + 1) for node in ranked), (node.role for node in ranked))
    return [ranked[rank] for rank in kept]


def _second_choices_lowered(members: list[_Node], links: np.ndarray) -> Iterator[_Node]:
    """`members`, the likeliest first. One that is not linked to a likelier one of its role starts a second event."""
    for rank, node in enumerate(members):
        is_second = any(
            other.role == node.role and links[other.number, node.number] < SPLIT for other in members[:rank]
        )
        yield node._replace(logit=node.logit - SECOND_EVENT * is_second)


def _split(members: list[_Node], links: np.ndarray) -> list[list[_Node]]:
    """A trigger's arguments as one event, or as several where two of one role are not linked to each other."""
    numbers, roles = [node.number for node in members], np.array([node.role for node in members])
    unlinked = (links[np.ix_(numbers, numbers)] < SPLIT) & ~np.eye(len(members), dtype=bool)
    contested = (unlinked & (roles[:, None] == roles)).any(axis=1)  # all the others are in each of the events
    return [[members[index] for index in clique] for clique in cliques(~(unlinked & contested[:, None] & contested))]


def _event(label: str, trigger: _Node | None, members: list[_Node], window: Window) -> Event:
    """An event has its trigger's score, or without one its best argument's."""
    arguments: list[Argument] = []
    for role, value, start, end, logit, _ in members:
        span = {"text": value, "start": None, "end": None} if value else window.span(start, end)
        arguments.append({"role": role, **span, "score": probability(logit)})  # type: ignore[typeddict-item]
    return {
        "label": label,
        "trigger": window.span(trigger.start, trigger.end) if trigger else None,
        "arguments": arguments,
        "score": probability(trigger.logit if trigger else max(node.logit for node in members)),
    }

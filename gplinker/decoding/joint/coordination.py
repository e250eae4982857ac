"""Several events on one trigger, as in "A and B resigned". A graph has one node for them all, so they are split later.

The training data shows which roles of an event type are distributive: each of their fillers has an event of its own.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from gplinker.core.records import Argument, Event, Record, offsets

MAJORITY = 3  # a wrong split spoils a right event and adds a wrong one, and a false filler causes one too


def distributive_roles(records: Iterable[Record]) -> dict[str, list[str]]:
    """By event type, the roles whose fillers on one trigger are in separate events far more often than in one."""
    votes = Counter[tuple[str, str]]()
    for record in records:
        fillers: dict[tuple, list[frozenset]] = defaultdict(list)  # of one trigger's role, for each event
        for event in record["events"]:
            if trigger := offsets(event["trigger"]):
                for role, spans in _by_role(event).items():
                    fillers[trigger, event["label"], role].append(frozenset(map(offsets, spans)))
        for (_, label, role), events in fillers.items():
            if len(frozenset().union(*events)) > 1:
                votes[label, role] += 1 if max(map(len, events)) == 1 else -MAJORITY
    roles = defaultdict(list)
    for label, role in sorted(+votes):
        roles[label].append(role)
    return dict(roles)


def split_event(event: Event, distributive: Collection[str]) -> list[Event]:
    """One event for each filler of the distributive role that has most. All share the arguments of the other roles.

    Another distributive role gives its fillers in order ("respectively") if it has as many, and else by nearness.
    """
    fillers = {role: spans for role, spans in _by_role(event).items() if role in distributive and len(spans) > 1}
    if not fillers:
        return [event]
    leads, events = max(fillers.values(), key=len), list[Event]()
    for shares in zip(*(_shares(spans, leads) for spans in fillers.values()), strict=True):
        own = [span for share in shares for span in share]
        arguments = [span.copy() for span in event["arguments"] if span["role"] not in fillers or span in own]
        events.append({**event, "trigger": event["trigger"] and event["trigger"].copy(), "arguments": arguments})
    return events


def _shares(spans: list[Argument], leads: list[Argument]) -> list[list[Argument]]:
    """For each of `leads`, the fillers of one role that go with it. Each filler goes with at least one."""
    if len(spans) == len(leads):
        return [[span] for span in spans]
    homes = [(span, _nearest(leads, span)) for span in spans]
    return [[_nearest(spans, lead), *(span for span, home in homes if home is lead)] for lead in leads]


def _by_role(event: Event) -> dict[str, list[Argument]]:
    """The arguments that are spans, in the order of the text."""
    fillers = defaultdict(list)
    for span in sorted(filter(offsets, event["arguments"]), key=lambda span: offsets(span) or ()):
        fillers[span["role"]].append(span)
    return fillers


def _nearest(spans: list[Argument], other: Argument) -> Argument:
    def gap(span: Argument) -> int:
        starts, ends = zip(*filter(None, map(offsets, (span, other))), strict=True)
        return max(starts) - min(ends)

    return min(spans, key=gap)

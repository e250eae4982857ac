"""From a graph head's arrays to the few nodes, types and edges that are worth searching."""

from typing import NamedTuple

import numpy as np

from gplinker.decoding.joint.graph import UNTYPED, Edge, GraphSchema
from gplinker.decoding.joint.outputs import named, reordered
from gplinker.decoding.joint.search import Candidates, Node
from gplinker.decoding.overlaps import apart
from gplinker.decoding.scores import ITEMS_PER_POSITION, PADDING

SEARCH_THRESHOLD = 0.0  # the logit at which the global features are trained: a score of 0.5
REACH = 5.0  # how far behind a choice may be, in logits, and still be tried
TYPES_TRIED = 2  # for each node, as in OneIE


class Mention(NamedTuple):
    """A span that passed the threshold. Mentions sort by place, and an entity before a trigger."""

    first: int
    last: int
    is_trigger: bool
    row: int  # in the head's arrays
    logit: float
    labels: list[tuple[int, float]]


def with_arguments_lifted(arrays: list[np.ndarray], schema: GraphSchema) -> list[np.ndarray]:
    """The arrays, in which an untyped entity's logit is at least that of its best role for a trigger that passes.

    Such an entity is only there to fill a role, and a role classifier that knows wrong spans judges it better.
    """
    if not schema.roles or UNTYPED not in schema.entity_types:
        return arrays
    found = named(arrays, schema.sizes())
    best = found["roles"][found["triggers", "logits"] > SEARCH_THRESHOLD].max(axis=(0, 2), initial=-np.inf)
    logits, types = found["entities", "logits"], found["entities", "types"]
    is_untyped = (logits > PADDING) & (types.argmax(axis=1) == schema.entity_types.index(UNTYPED))
    found["entities", "logits"] = logits = np.where(is_untyped, np.maximum(logits, best), logits)
    return list(reordered(found, "entities", np.argsort(-logits, kind="stable")).values())


def read_candidates(
    arrays: list[np.ndarray], schema: GraphSchema, length: int, threshold: float, reach: float, flat: bool = False
) -> tuple[list[Mention], list[Mention], Candidates]:
    """The entities and the triggers in the order of the text, and the search's input.

    Nodes have logits above `threshold`, and edges down to `reach` below it. If `flat`, an entity that overlaps a
    likelier one is left out, and so is such a trigger. Below 0, a lower threshold only adds candidates.
    """
    found = named(arrays, schema.sizes())
    entities, triggers = (
        _mentions(
            found[kind, "spans"], found[kind, "logits"], found[kind, "types"][:length], is_trigger, threshold, flat
        )
        if (kind, "spans") in found
        else []
        for is_trigger, kind in [(False, "entities"), (True, "triggers")]
    )
    relations, roles = (
        _edges(found[kind], sources, entities, threshold, reach, ITEMS_PER_POSITION * length) if kind in found else {}
        for sources, kind in [(entities, "relations"), (triggers, "roles")]
    )
    nodes = [Node(mention.is_trigger, mention.labels) for mention in sorted(entities + triggers)]
    return entities, triggers, Candidates(nodes, relations, roles)


def _mentions(
    spans: np.ndarray, logits: np.ndarray, types: np.ndarray, is_trigger: bool, threshold: float, flat: bool
) -> list[Mention]:
    types = types[: np.count_nonzero(logits > threshold)]  # the rows come likeliest first
    rows = zip(spans.tolist(), logits.tolist(), types, (-types).argsort()[:, :TYPES_TRIED].tolist(), strict=False)
    mentions = [
        Mention(first, last, is_trigger, row, logit, [(label, scores.item(label)) for label in labels])
        for row, ((first, last), logit, scores, labels) in enumerate(rows)
    ]
    if flat:
        mentions = [mentions[row] for row in apart((mention.first, mention.last + 1) for mention in mentions)]
    return sorted(mentions)


def _edges(
    table: np.ndarray, sources: list[Mention], targets: list[Mention], threshold: float, reach: float, limit: int
) -> dict[Edge, float]:
    if not sources or not targets:
        return {}
    table = table.take([mention.row for mention in sources], 0).take([mention.row for mention in targets], 1)
    cells = np.nonzero(table > threshold - reach)
    if len(cells[0]) > limit:
        # Rank by the highest threshold, up to 0, at which an edge is a candidate, and then by its logit.
        source_logits, target_logits = (np.array([node.logit for node in nodes]) for nodes in (sources, targets))
        admitted_at = np.min([table[cells] + reach, source_logits[cells[0]], target_logits[cells[1]]], 0, initial=0)
        keep = np.sort(np.lexsort((-table[cells], -admitted_at))[:limit])
        cells = tuple(axis[keep] for axis in cells)
    edges = zip(*(axis.tolist() for axis in cells), strict=True)
    return dict(zip(edges, table[cells].tolist(), strict=True))

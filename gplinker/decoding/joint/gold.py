"""Gold graphs as arrays: the targets of training, and what a perfect graph head would give."""

import numpy as np

from gplinker.core.windows import Arrays
from gplinker.decoding.joint.annotations import Annotations
from gplinker.decoding.joint.graph import GraphSchema
from gplinker.decoding.joint.outputs import Outputs, in_order

_SURE = 100.0


def gold_arrays(gold: Annotations, schema: GraphSchema) -> Arrays:
    """Nodes as rows of (label, first, last), and the edges that the schema allows as rows of (source, target, label).

    An edge's ends are row numbers of nodes. A symmetric relation goes from the lower to the higher.
    """
    entities = {place: row for row, place in enumerate(gold.entities)}
    triggers = {place: row for row, place in enumerate(gold.triggers)}
    types = [schema.entity_types.index(label) for label in gold.entities.values()]
    events = [schema.event_types.index(label) for label in gold.triggers.values()]
    relations = set()
    for subject, object_, name in gold.relations:
        source, target, label = entities[subject], entities[object_], schema.relations.index(name)
        if schema.allows_relation(label, types[source], types[target]):
            relations.add(
                (target, source, label) if schema.symmetric[label] and target < source else (source, target, label)
            )
    roles = [(triggers[trigger], entities[entity], schema.roles.index(name)) for trigger, entity, name in gold.roles]
    rows = {
        "entities": [(label, *place) for label, place in zip(types, entities, strict=True)],
        "triggers": [(label, *place) for label, place in zip(events, triggers, strict=True)],
        "relations": sorted(relations),
        "roles": sorted(edge for edge in roles if schema.allows_role(edge[2], events[edge[0]], types[edge[1]])),
    }
    return {kind: np.array(listed, np.int32).reshape(-1, 3) for kind, listed in rows.items()}


def perfect_outputs(gold: Arrays, schema: GraphSchema, features: int) -> list[np.ndarray]:
    """The arrays of a graph head that is sure of `gold`, and whose global features weigh nothing."""
    sizes, outputs = schema.sizes(), Outputs({"weights": np.zeros(features)})
    for kind in filter(sizes.get, ["entities", "triggers"]):
        outputs[kind, "spans"], outputs[kind, "logits"] = gold[kind][:, 1:], np.full(len(gold[kind]), _SURE)
        outputs[kind, "types"] = np.where(gold[kind][:, :1] == np.arange(sizes[kind]), 0, -_SURE)
    for kind, sources in [("relations", "entities"), ("roles", "triggers")]:
        if sizes[kind]:
            outputs[kind] = np.full((len(gold[sources]), len(gold["entities"]), sizes[kind]), -_SURE)
            outputs[kind][tuple(gold[kind].T)] = _SURE
    return in_order(outputs, sizes)

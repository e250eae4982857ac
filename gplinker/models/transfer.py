"""Starts a new network from one of our models, which may have other labels or more layers."""

from pathlib import Path
from typing import Any

import numpy as np

from gplinker.core.config import Head, ModelConfig
from gplinker.core.errors import UserError, log
from gplinker.decoding.joint.explain import in_words
from gplinker.decoding.joint.features import feature_numbers
from gplinker.decoding.joint.graph import GraphSchema
from gplinker.models.encoder import FUSION_LAYERS
from gplinker.models.heads import HEAD_PREFIX
from gplinker.models.network import Network
from gplinker.models.weights import Named, assign

AxisNames = dict[int, list[Any]]  # by axis, counted from the end


def transfer(source: ModelConfig, layers: dict[str, list[Named]], network: Network, folder: Path) -> None:
    """Copies the encoder, and each head's weights for the labels that both have. New labels keep their start."""
    if source.fusion not in (None, "kbert", network.fusion):
        raise UserError(f"{folder} was trained with --fusion {source.fusion}, and its encoder needs that again")
    for layer in network.encoder.model.layers:
        if layer.name in layers or not layer.name.startswith(FUSION_LAYERS):
            assign(layer, layers.get(layer.name, []), folder)
    for old in (head for head in source.heads if head.name in network.heads):
        new, layer, values = network.config.head(old.name), network.heads[old.name], layers[HEAD_PREFIX + old.name]
        if _shape_of(old) != _shape_of(new):
            log(f"The head {old.name} starts afresh, since it is of another kind or size than the one in {folder}.")
        elif old.labels == new.labels and len(values) == len(layer.weights):
            assign(layer, values, folder)
        else:
            stored = {_local_name(name): value for name, value in values}
            for weight in layer.weights:
                if (name := _local_name(weight.name)) in stored:
                    weight.assign(_shared(stored[name], _axis_names(old, name), weight.numpy(), _axis_names(new, name)))


def _shape_of(head: Head) -> list[Any]:
    """What must be equal for a head's weights to mean the same in another."""
    names = ["head_size", "RoPE", "rope", "identifier", "context", "boundaries"]
    return [head.kind, *(head.arguments.get(name) or None for name in names)]


def _local_name(weight: str) -> str:
    return weight.partition(HEAD_PREFIX)[2].partition("/")[2].removesuffix(":0")


def _shared(source: np.ndarray, old: AxisNames, target: np.ndarray, new: AxisNames) -> np.ndarray:
    """`target`, with the values of `source` wherever the names on all axes are in both."""
    origins, places = [], []
    for axis in range(-target.ndim, 0):
        before, after = (
            _spread(names.get(axis, []), array.shape[axis]) for names, array in [(old, source), (new, target)]
        )
        origins.append([before[name] for name in after if name in before])
        places.append([place for name, place in after.items() if name in before])
    target[np.ix_(*places)] = source[np.ix_(*origins)]
    return target


def _spread(names: list[Any], size: int) -> dict[Any, int]:
    """The place of each name. The names stand at the end of the axis, and any places before them are numbered."""
    return {name: place for place, name in enumerate([*range(size - len(names)), *map(repr, names)])}


def _axis_names(head: Head, weight: str) -> AxisNames:
    """What the entries of a weight stand for, on each axis that depends on the labels."""
    sublayer, labels = weight.partition("/")[0], head.labels
    if weight == "group_kernel":
        names = sorted({name for group in head.arguments["groups"] for name in group})
        return {-1: [(name, column) for name in names for column in range(2)]}
    if sublayer.startswith("find_") and head.arguments.get("identifier") != "crf":
        return {}
    if head.name == "graph":
        schema = GraphSchema.from_labels(head.labels)
        if weight == "feature_weights":
            return {-1: [in_words(feature, schema) for feature in feature_numbers(schema)]}
        if weight == "roles/target/kernel":
            return {-2: schema.entity_types}
        by_kind = {"entities": schema.entity_types, "triggers": schema.event_types}
        labels = (by_kind | {"relations": schema.relations, "roles": schema.roles})[sublayer.removeprefix("find_")]
    if head.arguments.get("identifier", head.kind) == "crf" and not weight.startswith(
        ("entities", "triggers", "relations", "roles")
    ):
        tags = [(label, place) for label in labels for place in "BI"]
        return {-1: tags, -2: tags} if weight.endswith("transitions") else {-1: tags}
    # The last projection has one block of columns for each label.
    widths = {"outer": 1, "q_dense": 2, "dense": 2 * head.arguments.get("head_size", 0)}
    width = widths.get(weight.split("/")[-2], 0)
    return {-1: [(label, column) for label in labels for column in range(width)]}

"""One window's outputs of a `GraphScorer`, by name."""

from collections.abc import Mapping, Sequence

import numpy as np

Name = str | tuple[str, str]
Outputs = dict[Name, np.ndarray]

_ENDS: dict[Name, tuple[str, str]] = {"relations": ("entities", "entities"), "roles": ("triggers", "entities")}


def named(arrays: Sequence[np.ndarray], sizes: Mapping[str, int]) -> Outputs:
    """Names arrays as (kind of node, "spans" | "logits" | "types"), "relations", "roles" and "weights", in their order.

    Args:
        sizes: how many labels each kind of node and edge has. One that has none has no arrays.
    """
    return dict(zip(_names(sizes), arrays, strict=False))


def in_order(outputs: Outputs, sizes: Mapping[str, int]) -> list[np.ndarray]:
    """The inverse of `named`."""
    return [outputs[name] for name in _names(sizes) if name in outputs]


def _names(sizes: Mapping[str, int]) -> list[Name]:
    nodes: list[Name] = [
        (kind, part) for kind in ("entities", "triggers") if sizes.get(kind) for part in ("spans", "logits", "types")
    ]
    return [*nodes, *(kind for kind in ("relations", "roles") if sizes.get(kind)), "weights"]


def reordered(outputs: Outputs, kind: str, order: np.ndarray) -> Outputs:
    """A copy, with the nodes of one kind in the given order, in the tables of edges too."""
    outputs = dict(outputs)
    for name in outputs:
        for axis, along in enumerate(_ENDS.get(name, name[:1])):
            if along == kind:
                outputs[name] = outputs[name].take(order, axis)
    return outputs

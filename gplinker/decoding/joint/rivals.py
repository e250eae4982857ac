"""The side of the global loss that is search and counting. It runs on the host, on one batch's nodes.

A batch of graphs is a 0/1 table for each kind of node, [batch, nodes, types], and for each kind of edge,
[batch, sources, targets, labels]. Logits come in tables of the same shapes.
"""

import numpy as np

from gplinker.core.windows import Arrays
from gplinker.decoding.joint.candidates import REACH, SEARCH_THRESHOLD, read_candidates
from gplinker.decoding.joint.features import count_features, feature_numbers
from gplinker.decoding.joint.graph import Graph, GraphSchema
from gplinker.decoding.joint.incremental import Gains
from gplinker.decoding.joint.outputs import Outputs, in_order
from gplinker.decoding.joint.search import BeamSearch

_NODES = ("entities", "triggers")
_WIDTH = 4  # a rival need only be good, not the best


class Rivals:
    def __init__(self, schema: GraphSchema) -> None:
        self._schema, self._numbers = schema, feature_numbers(schema)

    def count(self, graphs: Arrays) -> np.ndarray:
        """f(G) [batch, features]."""
        counts = np.zeros((len(next(iter(graphs.values()))), len(self._numbers)), np.float32)
        for row, counted in enumerate(counts):
            ones: dict[str, list] = {kind: np.argwhere(table[row]).tolist() for kind, table in graphs.items()}
            entities, triggers = ([label for _, label in ones.get(kind, [])] for kind in _NODES)
            graph = Graph(entities, triggers, ones.get("relations", []), ones.get("roles", []))
            for feature, count in count_features(graph, self._schema).items():
                if feature in self._numbers:
                    counted[self._numbers[feature]] = count
        return counts

    def search(self, logits: Arrays, truth: Arrays, weights: np.ndarray) -> Arrays:
        """The graphs that the decoder would choose on the nodes of `truth`."""
        graphs = {kind: np.zeros_like(table) for kind, table in truth.items()}
        search = BeamSearch(Gains(self._schema, self._numbers, weights), _WIDTH, REACH)
        for row in range(len(next(iter(truth.values())))):
            outputs, most = Outputs(), 0
            for kind, table in logits.items():
                if kind in _NODES:  # each node stands at the position of its number, and is certain
                    nodes = np.arange(truth[kind][row].sum(), dtype=int)
                    outputs[kind, "spans"], outputs[kind, "logits"] = np.c_[nodes, nodes], np.ones(len(nodes))
                    most = max(most, len(nodes))
                outputs[(kind, "types") if kind in _NODES else kind] = table[row]
            arrays = in_order(outputs, self._schema.sizes())
            graph = search.best(read_candidates(arrays, self._schema, most, SEARCH_THRESHOLD, REACH)[2])[1].graph()
            for kind, items in graph._asdict().items():
                for place in enumerate(items) if kind in _NODES else items:
                    graphs[kind][(row, *place)] = 1
        return graphs

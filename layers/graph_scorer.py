"""The head of joint extraction: it finds nodes, then scores their types and the edges between them."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

from gplinker.backend import keras, tf
from gplinker.core.heads import HEADS
from gplinker.layers.candidates import likeliest_spans
from gplinker.layers.crf import CRFTagger
from gplinker.layers.crf_spans import best_path_spans
from gplinker.layers.graph_classifiers import NEVER, NodeClassifier, PairClassifier, node_types, span_ends, span_means

# Adam moves a weight by about the learning rate in a step, too little for u to rival a logit in a short run.
_PACE = 10.0
_SIZES = {"entities": 150, "triggers": 600, "relations": 150, "roles": 600}  # OneIE's

Tensors = dict[str, tf.Tensor]


@keras.utils.register_keras_serializable("gplinker")
class GraphScorer(keras.layers.Layer):
    """Maps [batch, length, hidden] to this list, in float32. What the model has no labels for is left out.

    - for entities, and then for triggers, the likeliest first: spans [batch, nodes, 2] as (first, last), their
      logits [batch, nodes], and the log-probabilities of their types [batch, nodes, types]
    - relation logits [batch, entities, entities, relations]
    - role logits [batch, triggers, entities, roles]
    - the weights of the global features [batch, features], the same in every row

    There are as many nodes as the batch's fullest row needs. In other rows the spare ones have low logits.

    Args:
        labels: how many labels "entities", "triggers", "relations" and "roles" each have.
        symmetric: the numbers of the relations that have no direction.
        features: the number of global features.
        identifier: what finds spans: an "efficient" or "standard" GlobalPointer, or a "crf".
        rope: whether a GlobalPointer has rotary positions.
        max_nodes: the most entities, and the most triggers, in one row.
        context: whether an edge is also scored from the text between its ends.
        boundaries: whether a node is its first and last token, and not the mean of all its tokens.

    Example:
        >>> scorer = GraphScorer({"entities": 3, "relations": 2}, max_nodes=4)
        >>> [output.shape.as_list() for output in scorer(tf.zeros([1, 8, 32]))]
        [[1, 4, 2], [1, 4], [1, 4, 3], [1, 4, 4, 2]]
    """

    def __init__(
        self,
        labels: dict[str, int],
        symmetric: Sequence[int] = (),
        features: int = 0,
        identifier: str = "efficient",
        rope: bool = True,
        max_nodes: int = 128,
        context: bool = False,
        boundaries: bool = False,
        **kwargs: Any,
    ) -> None:
        kwargs.setdefault("dtype", keras.mixed_precision.global_policy().variable_dtype)
        super().__init__(**kwargs)
        self.labels = {kind: labels[kind] for kind in _SIZES if labels.get(kind)}
        self.symmetric = list(symmetric)
        self.features = features
        self.identifier = identifier
        self.rope = rope
        self.max_nodes = max_nodes
        self.context = context
        self.boundaries = boundaries
        self.node_kinds: list[str] = [kind for kind in ("entities", "triggers") if kind in self.labels]
        self.input_spec = keras.layers.InputSpec(ndim=3)

    def build(self, input_shape: tf.TensorShape) -> None:
        self.finders = {kind: self._finder(kind) for kind in self.node_kinds}
        self.classifiers = {
            kind: NodeClassifier(count, _SIZES[kind], dtype=self.dtype_policy, name=kind)
            if kind in self.node_kinds
            else PairClassifier(count, _SIZES[kind], self.context, dtype=self.dtype_policy, name=kind)
            for kind, count in self.labels.items()
        }
        if self.features:
            start = keras.initializers.Constant(-1e-4 / _PACE)
            self.scaled_weights = self.add_weight("feature_weights", (self.features,), initializer=start)

    def feature_weights(self) -> tf.Tensor:
        """u [features]."""
        return _PACE * self.scaled_weights

    def _finder(self, kind: str) -> keras.layers.Layer:
        """A CRF tags types, as in the paper, and they are discarded. A GlobalPointer needs none."""
        if self.identifier == "crf":
            return CRFTagger(self.labels[kind], dtype=self.dtype_policy, name=f"find_{kind}")
        return resolve_name(HEADS[self.identifier].layer)(
            1, 64, self.rope, dtype=self.dtype_policy, name=f"find_{kind}"
        )

    def call(self, inputs: tf.Tensor, mask: tf.Tensor | None = None) -> list[tf.Tensor]:
        nodes = {kind: self._likeliest(kind, inputs, mask) for kind in self.node_kinds}
        logits = self.classify(inputs, {kind: spans for kind, (spans, _) in nodes.items()})
        outputs = [output for kind, found in nodes.items() for output in (*found, logits.pop(kind))]
        outputs += logits.values()
        if self.features:
            outputs.append(tf.tile(self.feature_weights()[None], [tf.shape(inputs)[0], 1]))
        return outputs

    def _likeliest(self, kind: str, hidden: tf.Tensor, mask: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor]:
        found = self.finders[kind](hidden, mask=mask)
        table = best_path_spans(found) if self.identifier == "crf" else found[:, 0]
        return likeliest_spans(table, hidden, mask, self.max_nodes)

    def classify(self, hidden: tf.Tensor, spans: Tensors, gold_types: tf.Tensor | None = None) -> Tensors:
        """The logits of each kind of node and edge, given the `spans` of each kind of node, padded with −1.

        Roles depend on the entity's type: on the predicted one, unless `gold_types` [batch, entities] gives it.
        """
        pooled = span_ends if self.boundaries else span_means
        vectors = {kind: pooled(hidden, spans[kind]) for kind in self.node_kinds}
        logits = {kind: self.classifiers[kind](vectors[kind]) for kind in self.node_kinds}
        if "relations" in self.labels:
            pairs = self._pairs("relations", [vectors["entities"], spans["entities"]] * 2 + [hidden])
            logits["relations"] = self._oriented(pairs)
        if "roles" in self.labels:
            own = logits["entities"]
            types = tf.exp(own) if gold_types is None else node_types(own, spans["entities"], gold_types)
            typed = tf.concat([vectors["entities"], types], axis=-1)
            logits["roles"] = self._pairs(
                "roles", [vectors["triggers"], spans["triggers"], typed, spans["entities"], hidden]
            )
        return logits

    def _pairs(self, kind: str, ends: list[tf.Tensor]) -> tf.Tensor:
        real = (ends[1][:, :, None, :1] >= 0) & (ends[3][:, None, :, :1] >= 0)
        return tf.where(real, self.classifiers[kind](ends), NEVER)

    def _oriented(self, logits: tf.Tensor) -> tf.Tensor:
        """No entity relates to itself. A symmetric relation is scored once, at i < j, as the mean of both orders."""
        nodes = tf.range(tf.shape(logits)[1])
        i, j = nodes[:, None, None], nodes[None, :, None]
        if self.symmetric:
            both_ways = tf.where(i < j, (logits + tf.transpose(logits, [0, 2, 1, 3])) / 2, NEVER)
            logits = tf.where([label in self.symmetric for label in range(self.labels["relations"])], both_ways, logits)
        return tf.where(i == j, NEVER, logits)

    def compute_mask(self, inputs: tf.Tensor, mask: tf.Tensor | None = None) -> None:
        return None

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "labels": dict(self.labels),
            "symmetric": list(self.symmetric),
            "features": self.features,
            "identifier": self.identifier,
            "rope": self.rope,
            "max_nodes": self.max_nodes,
            "context": self.context,
            "boundaries": self.boundaries,
        }

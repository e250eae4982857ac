"""OneIE's classifiers of nodes and of pairs of nodes. Each is Linear, ReLU, dropout, Linear."""

from typing import Any

from gplinker.backend import keras, tf
from gplinker.layers.fast import dropout

DROPOUT = 0.4
_GAPS = [-63, -31, -15, -7, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 8, 16, 32, 64]


def span_means(hidden: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
    """The mean vector [batch, nodes, hidden] of `spans` [batch, nodes, 2], which are (first, last). −1 gives zeros."""
    positions = tf.range(tf.shape(hidden)[1])
    inside = tf.cast((spans[..., :1] <= positions) & (positions <= spans[..., 1:]), hidden.dtype)
    return tf.matmul(inside, hidden) / tf.maximum(tf.reduce_sum(inside, axis=-1, keepdims=True), 1)


class NodeClassifier(keras.layers.Layer):
    """Maps vectors [batch, nodes, hidden] to log-probabilities [batch, nodes, labels]."""

    def __init__(self, labels: int, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.inner = keras.layers.Dense(size, "relu", dtype=self.dtype_policy, name="inner")
        self.outer = keras.layers.Dense(labels, dtype=self.dtype_policy, name="outer")

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return tf.nn.log_softmax(self.outer(dropout(self.inner(inputs), DROPOUT)))


class PairClassifier(keras.layers.Layer):
    """Maps [source vectors, source spans, target vectors, target spans] to logits [batch, sources, targets, labels].

    W[v_i; v_j] = W₁v_i + W₂v_j, so the first layer runs once per node and not once per pair. It also sees how far
    apart the two nodes are, since a window can hold many sentences.
    """

    def __init__(self, labels: int, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.source = keras.layers.Dense(size, dtype=self.dtype_policy, name="source")
        self.target = keras.layers.Dense(size, use_bias=False, dtype=self.dtype_policy, name="target")
        self.gap = keras.layers.Dense(size, use_bias=False, dtype=self.dtype_policy, name="gap")
        rare = keras.initializers.Constant(-4.0)  # most pairs have no edge
        self.outer = keras.layers.Dense(labels, bias_initializer=rare, dtype=self.dtype_policy, name="outer")

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        sources, source_spans, targets, target_spans = inputs
        after = target_spans[:, None, :, 0] - source_spans[:, :, None, 1]
        before = target_spans[:, None, :, 1] - source_spans[:, :, None, 0]
        gap = tf.maximum(after, 0) + tf.minimum(before, 0)  # 0 where they overlap
        steps = tf.cast(gap[..., None] >= _GAPS, sources.dtype)
        inner = tf.nn.relu(self.source(sources)[:, :, None] + self.target(targets)[:, None] + self.gap(steps))
        return self.outer(dropout(inner, DROPOUT))

"""OneIE's classifiers of nodes and of pairs of nodes. Each is Linear, ReLU, dropout, Linear."""

from functools import partial
from typing import Any

from gplinker.backend import keras, tf
from gplinker.layers.fast import dropout
from gplinker.layers.pooling import max_between

DROPOUT, CONTEXT_DROPOUT = 0.4, 0.2
NEVER = -1e4  # the logit of an edge that cannot be; finite, so that it can be multiplied by 0
_GAPS = [-63, -31, -15, -7, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 8, 16, 32, 64]


def span_means(hidden: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
    """The mean vector [batch, nodes, hidden] of `spans` [batch, nodes, 2], which are (first, last). −1 gives zeros."""
    positions = tf.range(tf.shape(hidden)[1])
    inside = tf.cast((spans[..., :1] <= positions) & (positions <= spans[..., 1:]), hidden.dtype)
    return tf.matmul(inside, hidden) / tf.maximum(tf.reduce_sum(inside, axis=-1, keepdims=True), 1)


def span_ends(hidden: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
    """The vectors of the first and the last token of `spans`, side by side: [batch, nodes, 2 · hidden]."""
    return tf.concat([tf.gather(hidden, tf.maximum(spans[..., side], 0), batch_dims=1) for side in (0, 1)], axis=-1)


def node_types(logits: tf.Tensor, spans: tf.Tensor, gold: tf.Tensor) -> tf.Tensor:
    """One-hot types like `logits`: the `gold` ones [batch, nodes], and for −1 the likeliest. Padding gives zeros."""
    types = tf.where((gold < 0) & (spans[..., 0] >= 0), tf.argmax(logits, -1, tf.int32), gold)
    return tf.one_hot(types, logits.shape[-1])


class NodeClassifier(keras.layers.Layer):
    """Maps vectors [batch, nodes, hidden] to log-probabilities [batch, nodes, labels]."""

    def __init__(self, labels: int, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.inner = keras.layers.Dense(size, "relu", dtype=self.dtype_policy, name="inner")
        self.outer = keras.layers.Dense(labels, dtype=self.dtype_policy, name="outer")

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return tf.nn.log_softmax(self.outer(dropout(self.inner(inputs), DROPOUT)))


class PairClassifier(keras.layers.Layer):
    """Maps [sources, their spans, targets, their spans, hidden] to logits [batch, sources, targets, labels].

    W[v_i; v_j] = W₁v_i + W₂v_j, so the first layer runs once per node and not once per pair. It also sees how far
    apart the two nodes are. With `context`, it sees the max-pooled tokens between them, as in SpERT (Eberts and Ulges,
    2020), and the last layer also gets an element-wise product of the two nodes.
    """

    def __init__(self, labels: int, size: int, context: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        dense = partial(keras.layers.Dense, dtype=self.dtype_policy)
        self.source = dense(size * (1 + context), name="source")
        self.target = dense(size * (1 + context), use_bias=False, name="target")
        self.gap = dense(size, use_bias=False, name="gap")
        rare = keras.initializers.Constant(-4.0)  # most pairs have no edge
        self.outer = dense(labels, bias_initializer=rare, name="outer")
        self.context = dense(size, name="context") if context else None

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        sources, source_spans, targets, target_spans, hidden = inputs
        source, target = self.source(sources)[:, :, None], self.target(targets)[:, None]
        source_start, source_end = source_spans[:, :, None, 0], source_spans[:, :, None, 1]
        target_start, target_end = target_spans[:, None, :, 0], target_spans[:, None, :, 1]
        gap = tf.maximum(target_start - source_end, 0) + tf.minimum(
            target_end - source_start, 0
        )  # 0 where they overlap
        distance = self.gap(tf.cast(gap[..., None] >= _GAPS, sources.dtype))
        if self.context is None:
            return self.outer(dropout(tf.nn.relu(source + target + distance), DROPOUT))
        (source, query), (target, key) = tf.split(source, 2, axis=-1), tf.split(target, 2, axis=-1)
        first, stop = tf.minimum(source_end, target_end) + 1, tf.maximum(source_start, target_start)
        inner = tf.nn.relu(source + target + distance + max_between(self.context(hidden), first, stop))
        return self.outer(dropout(tf.concat([inner, query * key / 4], axis=-1), CONTEXT_DROPOUT))

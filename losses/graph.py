"""OneIE's losses on the gold nodes: of their types, of the edges between them, and of the graph as a whole.

`logits` and `truth` hold a table for each kind of node, [batch, nodes, types], and for each kind of edge,
[batch, sources, targets, labels]. Truth is 0 or 1, and 0 on padding, where edges have very low logits.
"""

from collections.abc import Callable

from gplinker.backend import tf
from gplinker.losses.multilabel import multilabel_categorical_crossentropy

Tensors = dict[str, tf.Tensor]


def edge_truth(gold: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """A table like `logits`, from rows [batch, count, 3] of (source, target, label), padded with −1."""
    example = tf.broadcast_to(tf.range(tf.shape(gold)[0])[:, None, None], tf.shape(gold[..., :1]))
    places = tf.concat([example, tf.maximum(gold, 0)], axis=-1)
    return tf.tensor_scatter_nd_max(tf.zeros_like(logits), places, tf.cast(gold[..., 0] >= 0, logits.dtype))


def local_loss(logits: Tensors, truth: Tensors) -> tf.Tensor:
    """The cross-entropies [batch], summed over nodes and pairs. A pair's is the multilabel one."""
    return tf.add_n(
        [
            _total(multilabel_categorical_crossentropy(truth[kind], table) if _is_edge(table) else -truth[kind] * table)
            for kind, table in logits.items()
        ]
    )


def global_loss(
    logits: Tensors, truth: Tensors, weights: tf.Tensor, count: Callable[[Tensors], tf.Tensor]
) -> tf.Tensor:
    """max(0, s(Ĝ) − s(gold)) [batch], where Ĝ is what the logits alone would choose.

    Args:
        weights: u [features].
        count: maps a batch of graphs, as tables like `truth`, to f(G) [batch, features].
    """
    chosen = {
        kind: tf.cast(table > 0, table.dtype)
        if _is_edge(table)
        else tf.one_hot(tf.argmax(table, axis=-1), table.shape[-1]) * tf.reduce_max(truth[kind], -1, keepdims=True)
        for kind, table in logits.items()
    }
    local_lead = tf.add_n([_total((chosen[kind] - truth[kind]) * table) for kind, table in logits.items()])
    return tf.nn.relu(local_lead + tf.reduce_sum(tf.stop_gradient(count(chosen) - count(truth)) * weights, axis=-1))


def _is_edge(table: tf.Tensor) -> bool:
    return table.shape.rank == 4


def _total(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(values, axis=list(range(1, values.shape.rank)))

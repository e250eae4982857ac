"""OneIE's losses on given nodes: of their types, of the edges between them, and of the graph as a whole.

`logits` and `truth` hold a table for each kind of node, [batch, nodes, types], and for each kind of edge,
[batch, sources, targets, labels]. Truth is 0 or 1, and 0 on padding, where edges have very low logits.
"""

from collections.abc import Callable
from typing import Any

from gplinker.backend import tf
from gplinker.losses.multilabel import multilabel_categorical_crossentropy

MARGIN = 1.0

Tensors = dict[str, tf.Tensor]


def edge_truth(gold: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """A table like `logits`, from rows [batch, count, 3] of (source, target, label), padded with −1."""
    example = tf.broadcast_to(tf.range(tf.shape(gold)[0])[:, None, None], tf.shape(gold[..., :1]))
    places = tf.concat([example, tf.maximum(gold, 0)], axis=-1)
    return tf.tensor_scatter_nd_max(tf.zeros_like(logits), places, tf.cast(gold[..., 0] >= 0, logits.dtype))


def with_wrong_nodes(gold: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
    """Rows [batch, count, 3] of (type, first, last): `gold`, then `spans` with the type −1, then all padding."""
    rows = tf.concat([gold, tf.pad(spans, [[0, 0], [0, 0], [1, 0]], constant_values=-1)], axis=1)
    return tf.gather(rows, tf.argsort(tf.cast(rows[..., 1] < 0, tf.int32), stable=True), batch_dims=1)


def local_loss(logits: Tensors, truth: Tensors) -> tf.Tensor:
    """The cross-entropies [batch], summed over nodes and pairs. A pair's is the multilabel one."""
    return tf.add_n(
        [
            _total(multilabel_categorical_crossentropy(truth[kind], table) if _is_edge(table) else -truth[kind] * table)
            for kind, table in logits.items()
        ]
    )


def global_loss(logits: Tensors, truth: Tensors, weights: tf.Tensor, rivals: Any) -> tf.Tensor:
    """max(0, s(Ĝ) − s(gold)) [batch], summed over two rivals Ĝ.

    The first is OneIE's: what the logits alone would choose. Alone, it never shows the weights the mistakes that they
    cause themselves, such as an edge too many. So the second is what the search chooses, and gold must beat it by
    `MARGIN` for each edge in which they differ.

    It trains the weights alone. OneIE lets it move the logits too, which costs one or two points of F1 on entities.

    Args:
        weights: u [features].
        rivals: has `count(graphs)`, which gives f(G), and `search(logits, truth, weights)`, both on numpy arrays.
    """
    logits = tf.nest.map_structure(tf.stop_gradient, logits)
    local = {
        kind: tf.cast(table > 0, table.dtype)
        if _is_edge(table)
        else tf.one_hot(tf.argmax(table, axis=-1), table.shape[-1]) * tf.reduce_max(truth[kind], -1, keepdims=True)
        for kind, table in logits.items()
    }
    handicapped = {kind: table + _is_edge(table) * MARGIN * (1 - 2 * truth[kind]) for kind, table in logits.items()}
    searched = _on_host(rivals.search, [handicapped, truth, weights], like=truth)
    gold_counts = _on_host(rivals.count, [truth], like=weights[None])

    def hinge(rival: Tensors, scores: Tensors) -> tf.Tensor:
        lead = tf.add_n([_total((rival[kind] - truth[kind]) * table) for kind, table in scores.items()])
        return tf.nn.relu(lead + _total((_on_host(rivals.count, [rival], like=weights[None]) - gold_counts) * weights))

    return hinge(local, logits) + hinge(searched, handicapped)


def _on_host(function: Callable, arguments: list, like: Any) -> Any:
    """Calls a numpy function from the graph, with no gradient. Its result has the structure and ranks of `like`."""
    expected = tf.nest.flatten(like)
    results = tf.numpy_function(
        lambda *arrays: tf.nest.flatten(function(*tf.nest.pack_sequence_as(arguments, arrays))),
        [tf.stop_gradient(tensor) for tensor in tf.nest.flatten(arguments)],
        [tensor.dtype for tensor in expected],
    )
    pairs = zip(tf.nest.flatten(results), expected, strict=True)
    return tf.nest.pack_sequence_as(like, [tf.ensure_shape(got, [None] * model.shape.rank) for got, model in pairs])


def _is_edge(table: tf.Tensor) -> bool:
    return table.shape.rank == 4


def _total(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(values, axis=list(range(1, values.shape.rank)))

"""The loss of any GlobalPointer head, from a list of its gold cells."""

import math
from collections.abc import Sequence

from gplinker.backend import tf
from gplinker.losses.factored import factored_multilabel_categorical_crossentropy
from gplinker.losses.multilabel import multilabel_categorical_crossentropy


def pointer_loss(
    outputs: Sequence[tf.Tensor], gold: tf.Tensor, truth: tf.Tensor | None = None, mask_zero: bool = False
) -> tf.Tensor:
    """The loss [batch, labels] of an efficient head's three factors, or of a standard head's one table of scores.

    `gold` and `truth` are as in the factored loss. `mask_zero` leaves the cell ([CLS], [CLS]) out.
    """
    table, *terms = outputs
    if mask_zero:
        positions = tf.range(tf.shape(table)[-1])
        table = tf.where(positions[:, None] + positions[None, :] == 0, -math.inf, table)
    if terms:
        return factored_multilabel_categorical_crossentropy(gold, [table, *terms], truth)
    example = tf.broadcast_to(tf.range(tf.shape(gold)[0])[:, None, None], tf.shape(gold[..., :1]))
    values = tf.where(gold[..., 0] >= 0, 1.0 if truth is None else truth, 0.0)
    y_true = tf.tensor_scatter_nd_max(tf.zeros_like(table), tf.concat([example, tf.maximum(gold, 0)], -1), values)
    flat = [tf.shape(table)[0], tf.shape(table)[1], -1]
    return multilabel_categorical_crossentropy(tf.reshape(y_true, flat), tf.reshape(table, flat))

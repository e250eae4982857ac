"""Hard negatives: the wrong spans that a finder likes best. A classifier of its spans must learn to refuse them."""

import math
from collections.abc import Sequence

from gplinker.backend import tf
from gplinker.layers.crf import inner_positions
from gplinker.losses.graph import edge_truth

HARD_NEGATIVES = 4


def hard_negatives(outputs: Sequence[tf.Tensor], gold: tf.Tensor, hidden: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """The likeliest spans [batch, HARD_NEGATIVES, 2] that are not gold, padded with −1.

    Args:
        outputs: of a GlobalPointer with one label: an efficient one's three factors, or a list with its scores.
        gold: its target indices [batch, count, 3], padded with −1.
        hidden, mask: the encoder's output [batch, length, hidden], and booleans [batch, length], false on padding.
    """
    table, *terms = map(tf.stop_gradient, outputs)
    table = table + terms[0][:, 0, :, None] + terms[1][:, 0, None] if terms else table[:, 0]
    inner, length = inner_positions(hidden, mask), tf.shape(table)[1]
    is_gold = edge_truth(tf.gather(gold, [1, 2, 0], axis=-1), table[..., None])[..., 0] > 0
    wrong = tf.where(inner[:, :, None] & inner[:, None] & ~is_gold, table, -math.inf)
    logits, cells = tf.math.top_k(tf.reshape(wrong, [-1, length * length]), HARD_NEGATIVES)
    return tf.where(logits[..., None] > -math.inf, tf.stack([cells // length, cells % length], axis=-1), -1)

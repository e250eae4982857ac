"""Viterbi inside the traced function, for a head that goes on to classify the spans that a CRF found."""

import math
from collections.abc import Sequence

from gplinker.backend import tf


def best_path_spans(outputs: Sequence[tf.Tensor]) -> tf.Tensor:
    """Scores [batch, first, last] from what `CRFTagger` returns: −∞ but for the best path's spans, without labels.

    A span scores the best path's lead over the best path that tags one of the span's two ends differently.
    """
    emissions, transitions = outputs
    behind = _sweep(emissions, transitions)
    ahead = tf.reverse(_sweep(tf.reverse(emissions, [1]), tf.transpose(transitions, [0, 2, 1])), [1])
    # The best score of any path through each tag. The best path takes the highest everywhere, so needs no pointers.
    through, ranked = tf.math.top_k(behind + emissions + ahead, 2)
    tags, lead = ranked[..., 0], through[..., 0] - through[..., 1]

    labels = (tags + 1) // 2  # 0 outside spans
    goes_on = (tags > 0) & (tags == 2 * labels) & (labels == tf.pad(labels[:, :-1], [[0, 0], [1, 0]]))
    firsts, lasts = (tags > 0) & ~goes_on, (tags > 0) & ~tf.pad(goes_on[:, 1:], [[0, 0], [0, 1]])
    number = tf.cumsum(tf.cast(firsts, tf.int32), axis=1)
    is_span = firsts[:, :, None] & lasts[:, None, :] & (number[:, :, None] == number[:, None, :])
    return tf.where(is_span, tf.minimum(lead[:, :, None], lead[:, None, :]), -math.inf)


def _sweep(emissions: tf.Tensor, transitions: tf.Tensor) -> tf.Tensor:
    """The best score [batch, length, tags] of arriving at each tag, up to a constant for each position."""

    def step(arrived: tf.Tensor, emitted: tf.Tensor) -> tf.Tensor:
        best = tf.reduce_max((arrived + emitted)[:, :, None] + transitions, axis=1)
        return best - tf.reduce_max(best, axis=1, keepdims=True)

    start = tf.zeros_like(emissions[:, 0])
    arrivals = tf.scan(step, tf.transpose(emissions[:, :-1], [1, 0, 2]), start)
    return tf.concat([start[:, None], tf.transpose(arrivals, [1, 0, 2])], axis=1)

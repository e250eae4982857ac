"""The loss of a `SpanPairScorer`."""

from gplinker.backend import keras, tf
from gplinker.losses.negatives import hard_negatives
from gplinker.losses.pointer import pointer_loss


def span_pair_loss(
    scorer: keras.layers.Layer, hidden: tf.Tensor, mask: tf.Tensor, batch: dict[str, tf.Tensor]
) -> tf.Tensor:
    """The loss [batch] of finding the spans, plus the binary cross-entropy of each label of each pair.

    Args:
        scorer: a built `SpanPairScorer`.
        hidden, mask: the encoder's output [batch, length, hidden], and booleans [batch, length], false on padding.
        batch: holds `gold_mentions` [batch, count, 3], rows of (0, start, end), and `gold_pairs` [batch, count, 5],
            rows of (label, source start, source end, target start, target end), both padded with −1.
            `truth_mentions` and `truth_pairs`, if present, are their soft labels.

    Example:
        >>> from gplinker.layers.span_pairs import SpanPairScorer
        >>> scorer, hidden = SpanPairScorer(1), tf.zeros([1, 6, 8])
        >>> _ = scorer(hidden)
        >>> batch = {"gold_mentions": tf.constant([[[0, 1, 1], [0, 3, 4]]])}
        >>> batch["gold_pairs"] = tf.constant([[[0, 1, 1, 3, 4]]])
        >>> span_pair_loss(scorer, hidden, tf.ones([1, 6], bool), batch).shape.as_list()
        [1]
    """
    mentions, pairs = batch["gold_mentions"], batch["gold_pairs"]
    factors = scorer.finders["mentions"](hidden, mask=mask, factored=True)
    finding = pointer_loss(factors, mentions, batch.get("truth_mentions"))[:, 0]
    spans = tf.concat([mentions[..., 1:], hard_negatives(factors, mentions, hidden, mask)], axis=1)
    logits = scorer.classify(hidden, spans)
    source, target = (
        tf.cast(tf.reduce_all(pairs[:, :, None, first : first + 2] == spans[:, None], axis=-1), tf.float32)
        for first in (1, 3)
    )
    labels = tf.one_hot(pairs[..., 0], scorer.labels) * batch.get("truth_pairs", tf.ones([1, 1]))[..., None]
    truth = tf.einsum("bni,bnjl->bijl", source, target[..., None] * labels[:, :, None])
    return finding + tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(truth, logits), axis=[1, 2, 3])

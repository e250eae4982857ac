"""A second stage for links: it scores each pair of candidate spans, from both spans and the text between them."""

from typing import Any

from gplinker.backend import keras, tf
from gplinker.layers.candidates import likeliest_spans
from gplinker.layers.efficient_global_pointer import EfficientGlobalPointer
from gplinker.layers.fast import dropout
from gplinker.layers.graph_classifiers import NEVER, PairClassifier, span_ends

DROPOUT = 0.1


@keras.utils.register_keras_serializable("gplinker")
class SpanPairScorer(keras.layers.Layer):
    """Finds candidate spans with a one-label GlobalPointer, and classifies each ordered pair of them.

    It maps [batch, length, hidden] to three float32 or int32 arrays: the spans [batch, count, 2] as (start, end), the
    likeliest first; their logits [batch, count], which are −∞ on padding; and the logits [batch, count, count, labels].

    Args:
        labels: how many labels a pair may have. Each is a yes or no of its own.
        size: the width of the classifier's hidden layer.
        max_spans: the most candidates in one row.

    Example:
        >>> spans, logits, pairs = SpanPairScorer(3, max_spans=4)(tf.zeros([1, 8, 32]))
        >>> pairs.shape.as_list()
        [1, 4, 4, 3]
    """

    def __init__(self, labels: int, size: int = 256, max_spans: int = 64, **kwargs: Any) -> None:
        kwargs.setdefault("dtype", keras.mixed_precision.global_policy().variable_dtype)
        super().__init__(**kwargs)
        self.labels, self.size, self.max_spans = labels, size, max_spans

    def build(self, input_shape: tf.TensorShape) -> None:
        self.finders = {"mentions": EfficientGlobalPointer(1, 64, dtype=self.dtype_policy, name="find_mentions")}
        self.classifier = PairClassifier(self.labels, self.size, context=True, dtype=self.dtype_policy, name="links")

    def call(self, inputs: tf.Tensor, mask: tf.Tensor | None = None) -> list[tf.Tensor]:
        table = self.finders["mentions"](inputs, mask=mask)[:, 0]
        spans, logits = likeliest_spans(table, inputs, mask, self.max_spans)
        return [spans, logits, self.classify(inputs, spans)]

    def classify(self, hidden: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
        """The logits of each pair of `spans` [batch, count, 2]. A span that starts before position 1 is padding."""
        hidden = dropout(hidden, DROPOUT)
        logits = self.classifier([span_ends(hidden, spans), spans] * 2 + [hidden])
        return tf.where((spans[:, :, None, :1] > 0) & (spans[:, None, :, :1] > 0), logits, NEVER)

    def compute_mask(self, inputs: tf.Tensor, mask: tf.Tensor | None = None) -> None:
        return None

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"labels": self.labels, "size": self.size, "max_spans": self.max_spans}

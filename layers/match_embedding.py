"""Lets an encoder weigh a term list's matches."""

from typing import Any

from gplinker.backend import keras, tf
from gplinker.layers.packing import pack


@keras.utils.register_keras_serializable("gplinker")
class MatchEmbedding(keras.layers.Layer):
    """Adds to hidden states [batch, length, hidden] the embeddings of ids [batch, length, 2]. They start at zero.

    Args:
        ids: how many ids there are.

    Example:
        >>> MatchEmbedding(9)([tf.ones([1, 5, 8]), tf.ones([1, 5, 2], tf.int32)]).shape.as_list()
        [1, 5, 8]
    """

    def __init__(self, ids: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.ids = ids

    def build(self, input_shape: list[tf.TensorShape]) -> None:
        shape = self.ids, input_shape[0][-1]
        self.table = self.add_weight("table", shape, initializer="zeros", experimental_autocast=False)

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        hidden, ids = inputs
        places, types = (tf.gather(self.table, column) for column in tf.unstack(pack(ids), axis=-1))
        return hidden + tf.cast(places + types, hidden.dtype)

    def compute_mask(self, inputs: list[tf.Tensor], mask: list[tf.Tensor] | None = None) -> tf.Tensor | None:
        return mask[0] if mask else None

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"ids": self.ids}

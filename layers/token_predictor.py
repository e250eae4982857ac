"""The head of masked-language training, and of THU-ERNIE's denoising entity auto-encoder."""

from typing import Any

from gplinker.backend import keras, tf


class TokenPredictor(keras.layers.Layer):
    """Maps hidden states [batch, length, hidden] to vectors of `width`, to be compared with a table of embeddings.

    With `classes`, it also holds a bias for each row of that table.
    """

    def __init__(self, width: int, classes: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width, self.classes = width, classes
        self.dense = keras.layers.Dense(width, activation="gelu", name="dense")
        self.norm = keras.layers.LayerNormalization(epsilon=1e-12, name="norm")
        self.bias = self.add_weight("bias", [classes], initializer="zeros") if classes else 0.0

    def call(self, inputs: tf.Tensor, mask: tf.Tensor | None = None) -> tf.Tensor:
        return self.norm(self.dense(inputs))

    def logits(self, inputs: tf.Tensor, table: tf.Tensor) -> tf.Tensor:
        """Scores [count, rows] of hidden states [count, hidden] against `table` [rows, width]."""
        return tf.matmul(self(inputs[None])[0], table, transpose_b=True) + self.bias

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"width": self.width, "classes": self.classes}

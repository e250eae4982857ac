"""THU-ERNIE's aggregator (Zhang et al., 2019): entities attend to each other, then fuse with their tokens."""

from typing import Any

from gplinker.backend import keras, tf
from gplinker.layers.fast import gelu


@keras.utils.register_keras_serializable("gplinker")
class Aggregator(keras.layers.Layer):
    """Maps [hidden [batch, length, H], entities [batch, length, E], linked [batch, length]] to [hidden, entities].

    It follows an encoder layer, which is the paper's token attention and its path for unlinked tokens. So only
    linked tokens change, by a residual that starts at zero: a new layer leaves a pretrained encoder as it was.

    Args:
        entity_heads: the heads of the entities' self-attention.
        intermediate_size: the width of the layer in which a token and its entity meet.
        entity_output: whether entities are updated by the fusion too. In the top aggregator, whose entities
            nothing reads, False leaves out weights that would get no gradient.
    """

    def __init__(
        self, entity_heads: int = 4, intermediate_size: int = 256, entity_output: bool = True, **kwargs: Any
    ) -> None:
        if entity_heads < 1 or intermediate_size < 1:
            raise ValueError(
                f"Expected positive entity_heads and intermediate_size. "
                f"Received: entity_heads={entity_heads}, intermediate_size={intermediate_size}"
            )
        super().__init__(**kwargs)
        self.entity_heads = entity_heads
        self.intermediate_size = intermediate_size
        self.entity_output = entity_output

    def build(self, input_shape: list[tf.TensorShape]) -> None:
        def dense(name: str, units: int, initializer: str = "lecun_normal") -> keras.layers.Dense:
            return keras.layers.Dense(units, kernel_initializer=initializer, dtype=self.dtype_policy, name=name)

        def norm(name: str) -> keras.layers.LayerNormalization:
            return keras.layers.LayerNormalization(epsilon=1e-6, dtype=self.dtype_policy, name=name)

        hidden_size, entity_size = input_shape[0][-1], input_shape[1][-1]
        self.head_size = -(-entity_size // self.entity_heads)
        self.attention_input = dense("attention_input", 3 * self.entity_heads * self.head_size)
        self.attention_output = dense("attention_output", entity_size, "zeros")
        self.attention_norm = norm("attention_norm")
        self.from_token = dense("from_token", self.intermediate_size)
        self.from_entity = dense("from_entity", self.intermediate_size)
        self.to_token = dense("to_token", hidden_size, "zeros")
        if self.entity_output:
            self.to_entity = dense("to_entity", entity_size, "zeros")
            self.entity_norm = norm("entity_norm")

    def call(self, inputs: list[tf.Tensor]) -> list[tf.Tensor]:
        hidden, entities, linked = inputs
        gate = tf.cast(linked, hidden.dtype)[:, :, None]
        # ẽ = LayerNorm(e + attention(e))
        entities = self.attention_norm(entities + self._attend(entities, gate))
        # h = GELU(W̃_t w + W̃_e ẽ + b̃)
        fused = gelu(self.from_token(hidden) + self.from_entity(entities))
        # w += W_t h + b_t, and e = LayerNorm(ẽ + W_e h + b_e)
        if self.entity_output:
            entities = self.entity_norm(entities + self.to_entity(fused))
        return [hidden + gate * self.to_token(fused), gate * entities]

    def _attend(self, entities: tf.Tensor, gate: tf.Tensor) -> tf.Tensor:
        batch, length = tf.shape(entities)[0], tf.shape(entities)[1]
        blocks = tf.reshape(self.attention_input(entities), [batch, length, self.entity_heads, 3 * self.head_size])
        query, key, value = tf.split(tf.transpose(blocks, [0, 2, 1, 3]), 3, axis=-1)
        scores = tf.matmul(query * self.head_size**-0.5, key, transpose_b=True)
        # A finite penalty on unlinked keys, since −∞ gives NaN in a window with no links.
        weights = tf.nn.softmax(scores + (gate[:, None, None, :, 0] - 1) * 1e4)
        mixed = tf.transpose(tf.matmul(weights, value), [0, 2, 1, 3])
        return self.attention_output(tf.reshape(mixed, [batch, length, self.entity_heads * self.head_size]))

    def compute_mask(self, inputs: list[tf.Tensor], mask: list[tf.Tensor | None] | None = None) -> list:
        """The tokens' padding mask goes on to the next encoder layer."""
        return [mask[0] if mask else None, None]

    def compute_output_shape(self, input_shape: list[tf.TensorShape]) -> list[tf.TensorShape]:
        return list(input_shape[:2])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "entity_heads": self.entity_heads,
            "intermediate_size": self.intermediate_size,
            "entity_output": self.entity_output,
        }

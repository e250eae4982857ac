"""A configuration as a Keras model: one encoder and its heads."""

from pathlib import Path

from gplinker.backend import keras, tf
from gplinker.backend.precision import computing_in
from gplinker.core.config import ModelConfig
from gplinker.core.errors import UserError
from gplinker.layers.packing import is_real, packing
from gplinker.models.encoder import Transformer, build_encoder
from gplinker.models.heads import build_head, head_outputs
from gplinker.models.weights import assign, read_layers, save_weights

Tensors = dict[str, tf.Tensor]


class Network:
    """A bert4keras encoder with the configuration's heads on top. The heads compute in float32.

    Args:
        config: names the heads.
        encoder: from `build_encoder`; by default a blank one in float32.

    Attributes:
        heads: each head's layer, by name.
        model: the Keras model, whose weights `model.h5` holds.
    """

    @tf.autograph.experimental.do_not_convert
    def __init__(self, config: ModelConfig, encoder: Transformer | None = None) -> None:
        self.config, self.encoder = config, encoder or build_encoder(config)
        self.fusion = config.fusion
        with computing_in("float32"):
            self.heads = {head.name: build_head(head) for head in config.heads}
            # Wired as the original scripts wire it, so that its weights are saved in their order.
            self.model = keras.Model(self.encoder.inputs, [head(self.encoder.output) for head in self.heads.values()])

    @classmethod
    def load(cls, config: ModelConfig, weights: Path, precision: str = "float32") -> Network:
        """Encoder layers are found in the file by name, and heads by their order."""
        network, layers = cls(config, build_encoder(config, precision)), read_layers(weights)
        for layer in network.encoder.model.layers:
            assign(layer, layers.pop(layer.name, []), weights)
        stored = [values for name, values in layers.items() if not name.startswith(("Embedding", "Transformer"))]
        if len(stored) != len(config.heads):
            raise UserError(f"{weights} has {len(stored)} head(s), and this model has {len(config.heads)}")
        for head, values in zip(network.heads.values(), stored, strict=True):
            assign(head, values, weights)
        return network

    def pointers(self) -> dict[str, keras.layers.Layer]:
        """The layers that score token pairs, each by the NAME of its targets `gold_NAME`. Some are inside a head."""
        return {
            name: layer
            for key, head in self.heads.items()
            for name, layer in getattr(head, "finders", {key: head}).items()
        }

    def save(self, weights: Path) -> None:
        save_weights(self.model, weights)

    @property
    def signature(self) -> dict[str, tf.TensorSpec]:
        """The arrays that `encode` reads."""
        specs: dict[str, tuple] = {"tokens": ([None, None], tf.int32)}
        if self.fusion == "kbert":
            specs |= {"positions": specs["tokens"], "text_index": specs["tokens"], "visible": ([None] * 3, tf.bool)}
        elif self.fusion == "terms":
            specs["matches"] = [None, None, 2], tf.int32
        elif self.config.knowledge:
            vectors = [None, None, self.config.knowledge["entity_size"]]
            specs |= {"entity_ids": specs["tokens"], "entity_vectors": (vectors, tf.float32)}
        return {name: tf.TensorSpec(*spec, name=name) for name, spec in sorted(specs.items())}

    def encode(self, batch: Tensors) -> tuple[tf.Tensor, tf.Tensor]:
        """Hidden states [batch, length, hidden] in float32 and their mask, for the windows' own tokens only."""
        tokens = batch["tokens"]
        inputs = [tokens, tf.zeros_like(tokens)] if self.encoder.segment_vocab_size else [tokens]
        if self.fusion == "kbert":
            inputs += [batch["positions"], batch["visible"]]
        elif self.fusion == "terms":
            inputs.append(batch["matches"])
        elif self.fusion:
            inputs += [batch["entity_vectors"], batch["entity_ids"] > 0]
        hidden, present = self.encoder.model(inputs), tokens
        if self.fusion == "kbert":  # injected tokens go no further, so RoPE sees the text's own positions
            hidden, present = tf.gather(hidden, batch["text_index"], batch_dims=1), batch["text_index"]
        return tf.cast(hidden, tf.float32), is_real(present)

    def traced(self, with_hidden: bool = False) -> tf.types.experimental.ConcreteFunction:
        """The function that every runtime runs. Output `NAME_k` is array k of the head NAME.

        Args:
            with_hidden: whether the encoder's last hidden states are one more output, `hidden`.
        """

        def score(**batch: tf.Tensor) -> Tensors:
            with packing(is_real(batch["tokens"])):
                hidden, mask = self.encode(batch)
            return ({"hidden": hidden} if with_hidden else {}) | {
                f"{name}_{index}": output
                for name, layer in self.heads.items()
                for index, output in enumerate(head_outputs(layer, hidden, mask))
            }

        return tf.function(score, autograph=False).get_concrete_function(**self.signature)

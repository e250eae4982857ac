"""Builds a bert4keras encoder, with our faster layers and, if asked, a way in for knowledge."""

from typing import Any

from gplinker.backend import keras, tf
from gplinker.backend.precision import computing_in
from gplinker.core.config import ModelConfig
from gplinker.core.errors import UserError
from gplinker.knowledge.matches import MATCH_IDS
from gplinker.layers import fast
from gplinker.layers.aggregator import Aggregator
from gplinker.layers.match_embedding import MatchEmbedding
from gplinker.layers.packing import pack, unpack

from bert4keras import models as stock  # isort: skip

ARCHITECTURES = {
    "bert": stock.BERT,
    "roberta": stock.BERT,
    "nezha": stock.NEZHA,
    "roformer": stock.RoFormer,
    "roformer_v2": stock.RoFormerV2,
    "albert": stock.ALBERT,
    "electra": stock.ELECTRA,
}
AGGREGATOR, MATCHES = "Aggregator", "Term-Matches"
FUSION_LAYERS = AGGREGATOR, MATCHES  # which no pretrained encoder has
type Transformer = stock.Transformer


class _Fast(stock.Transformer):
    """Swaps layers as bert4keras makes them. Their names and order stay, so weights files cross both ways."""

    initializer = "zeros"  # quick to make; every weight is loaded afterwards

    def __init__(
        self, layer_norm_eps: float | None = None, max_relative_position: int | None = None, **kwargs: Any
    ) -> None:
        """Takes two settings that bert4keras has as constants."""
        super().__init__(**kwargs)
        self._epsilon, self._farthest = layer_norm_eps, max_relative_position

    def apply(self, inputs: Any = None, layer: Any = None, arguments: Any = None, **kwargs: Any) -> Any:
        if layer is stock.Input:
            kwargs.setdefault("dtype", "int32")  # as floats, ids would be rounded under bfloat16
        elif layer is stock.LayerNormalization and self._epsilon:
            kwargs["epsilon"] = self._epsilon
        elif layer is stock.RelativePositionEmbedding and self._farthest:
            kwargs["input_dim"] = 2 * self._farthest + 1
        if kwargs.get("activation") == "gelu":
            kwargs["activation"] = fast.gelu
        return super().apply(inputs, fast.REPLACEMENTS.get(layer, layer), arguments, **kwargs)

    def apply_embeddings(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        embedded = super().apply_embeddings(inputs)
        self.compute_position_bias(embedded)  # made once, and must be made from the batch's own shape
        return keras.layers.Activation(pack)(embedded)

    def apply_final_layers(self, inputs: tf.Tensor) -> tf.Tensor:
        return super().apply_final_layers(keras.layers.Activation(unpack)(inputs))


class _KBert(stock.Transformer):
    """Takes a visible matrix after the soft positions."""

    def get_inputs(self) -> list[tf.Tensor]:
        self.attention_bias = keras.Input((None, None), dtype="bool", name="Input-Visible")
        return [*super().get_inputs(), self.attention_bias]


class _Ernie(stock.Transformer):
    """Takes entity vectors, and fuses them in after each layer of the upper half."""

    entity_size: int

    def get_inputs(self) -> list[tf.Tensor]:
        self.entities = keras.Input((None, self.entity_size), name="Input-Entity")
        self.linked = keras.Input((None,), dtype="bool", name="Input-Linked")
        return [*super().get_inputs(), self.entities, self.linked]

    def apply_main_layers(self, inputs: tf.Tensor, index: int) -> tf.Tensor:
        hidden = super().apply_main_layers(inputs, index)
        if index < self.num_hidden_layers // 2:
            return hidden
        hidden = keras.layers.Activation(unpack)(hidden)
        settings = {"name": f"{AGGREGATOR}-{index}", "entity_output": index < self.num_hidden_layers - 1}
        fused, self.entities = self.apply([hidden, self.entities, self.linked], Aggregator, **settings)
        fused._keras_mask = hidden._keras_mask
        return keras.layers.Activation(pack)(fused)


class _Terms(stock.Transformer):
    """Takes a term list's matches, and adds their embeddings to the hidden states. These start at zero."""

    def get_inputs(self) -> list[tf.Tensor]:
        self.matches = keras.Input((None, 2), dtype="int32", name="Input-Matches")
        return [*super().get_inputs(), self.matches]

    def apply_main_layers(self, inputs: tf.Tensor, index: int) -> tf.Tensor:
        hidden = super().apply_main_layers(inputs, index)
        if index < self.num_hidden_layers - 1:
            return hidden
        return MatchEmbedding(MATCH_IDS, name=MATCHES)([hidden, self.matches])


def position_limit(settings: dict[str, Any]) -> int:
    """The longest window that an encoder takes as it was pretrained."""
    return settings.get("max_position_embeddings", 512)


@tf.autograph.experimental.do_not_convert  # no layer needs it, and it takes a third of the time
def build_encoder(config: ModelConfig, precision: str = "float32") -> Transformer:
    """Calls bert4keras's `build_transformer_model`, with our faster layers. The weights are blank.

    Args:
        config: gives the architecture and any knowledge fusion. A window longer than the pretrained positions gets
            bert4keras's hierarchical ones.
        precision: the number format in which the encoder computes. Its weights stay float32.
    """
    settings, max_length, knowledge = config.encoder, config.max_length, config.knowledge
    bases, attributes = [_Fast, ARCHITECTURES[settings["model"]]], {}
    settings = settings | {"hierarchical_position": max_length > position_limit(settings) or None}
    if config.fusion == "kbert":
        if settings["model"] == "nezha":
            raise UserError("--fusion kbert needs soft positions, which nezha cannot take; use --fusion ernie")
        bases.insert(0, _KBert)
        settings["custom_position_ids"] = True
    elif config.fusion == "terms":
        bases.insert(0, _Terms)
    elif knowledge:
        bases.insert(0, _Ernie)
        attributes["entity_size"] = knowledge["entity_size"]
    settings["model"] = type("Encoder", tuple(bases), attributes)
    with computing_in(precision):
        return stock.build_transformer_model(return_keras_model=False, **settings)

"""Opens a pretrained encoder: a Google-style checkpoint, a Hugging Face name or folder, or one of our models."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gplinker.core.config import ModelConfig
from gplinker.core.errors import UserError
from gplinker.core.manifest import CONFIG, WEIGHTS, checksum, vocab_name
from gplinker.inputs.tokenizer_file import TokenizerFile
from gplinker.inputs.tokens import read_vocab
from gplinker.models.download import download
from gplinker.models.encoder import ARCHITECTURES, FUSION_LAYERS
from gplinker.models.google_folder import GoogleCheckpoint
from gplinker.models.hub_folder import only_file, read_json, read_tokenizer, read_weights, weight_files
from gplinker.models.model_types import as_bert_fields, as_google_tensors, model_type_of
from gplinker.models.network import Network
from gplinker.models.transfer import transfer
from gplinker.models.weights import assign, read_layers

_NEEDED = ["vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size", "hidden_act"]
_OPTIONAL = [
    "embedding_size",
    "attention_head_size",
    "attention_key_size",
    "max_position_embeddings",
    "max_relative_position",
    "type_vocab_size",
    "layer_norm_eps",
    "hidden_dropout_prob",
    "attention_probs_dropout_prob",
]
_ACTIVATIONS = {name: name for name in ("gelu", "gelu_tanh", "relu", "swish", "tanh", "linear")} | {
    "gelu_python": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_fast": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "silu": "swish",
}
_IN_THE_ENCODER = re.compile(r"(bert|electra)/(embeddings|encoder)(/layer_(?P<layer>\d+))?")
# Tables that follow from the settings. Checkpoints with relative or rotary positions may keep BERT's table, unread.
_NOT_WEIGHTS = re.compile(r"(_ids|positions_encoding|embed_positions/kernel|/position_embeddings)$")


@dataclass
class Pretrained:
    folder: Path
    settings: dict[str, Any]  # for ModelConfig.encoder
    vocab: list[str]
    tokenizer: dict[str, Any]  # for ModelConfig.tokenizer
    files: list[Path]  # these change with the weights
    tensors: Callable[[], dict[str, np.ndarray]] | None = None  # a checkpoint, by Google's names and layout
    ours: ModelConfig | None = None  # or the configuration of one of our models
    origin: dict[str, Any] = field(default_factory=dict)  # its name and revision, for ModelConfig.training

    def digest(self) -> str:
        """Changes with the encoder's settings, tokenizer or weights, and not with their place."""
        vocab = checksum(self.vocab.content) if isinstance(self.vocab, TokenizerFile) else self.vocab
        content = [self.settings, vocab, self.tokenizer, list(map(checksum, self.files))]
        return checksum(json.dumps(content, sort_keys=True).encode())

    def load_into(self, network: Network) -> None:
        """Sets every encoder weight. From one of our models, heads also take what they have in common."""
        if self.tensors is None:
            assert self.ours
            transfer(self.ours, read_layers(self.folder / WEIGHTS), network, self.folder)
            return
        tensors, mapping, used = self.tensors(), network.encoder.variable_mapping(), set()
        for layer in network.encoder.model.layers:
            if layer.trainable_weights and not layer.name.startswith(FUSION_LAYERS):
                if missing := [name for name in mapping[layer.name] if name not in tensors]:
                    raise UserError(f"{self.folder} lacks the tensor {missing[0]} of a {self.settings['model']} model")
                assign(layer, [(name, tensors[name]) for name in mapping[layer.name]], self.folder)
                used.update(mapping[layer.name])
        for name in sorted(tensors.keys() - used):
            found, is_optimiser_state = _IN_THE_ENCODER.match(name), name.rpartition("/")[0] in tensors
            is_kept = found and int(found["layer"] or 0) < network.encoder.num_hidden_layers  # the settings may cut it
            if is_kept and not is_optimiser_state and not _NOT_WEIGHTS.search(name):
                raise UserError(
                    f"{self.folder} has the encoder tensor {name}, which a {self.settings['model']} model with these "
                    "settings does not use. Without it, the model would not be the pretrained one"
                )


def open_encoder(name: str | Path, architecture: str | None = None, weights: bool = True) -> Pretrained:
    """Reads an encoder's settings and tokenizer. Its weights are read later, by `load_into`.

    Args:
        name: a folder, or a Hugging Face name. A branch, tag or commit may follow the name, after `@`.
        architecture: for a TensorFlow checkpoint that does not show its own, a key of `ARCHITECTURES`.
        weights: whether to download the weights too.

    Example:
        >>> open_encoder("FacebookAI/roberta-base@main").settings["hidden_size"]  # doctest: +SKIP
        768
    """
    folder, origin = Path(name).expanduser(), {"encoder_name": str(name), "encoder_revision": None}
    if from_hub := not folder.exists():
        folder = download(str(name), weights)
        origin = {"encoder_name": str(name).partition("@")[0], "encoder_revision": folder.name}
    elif folder.is_file():
        folder = folder.parent
    if (folder / WEIGHTS).exists():
        pretrained = _open_ours(folder)
    elif any(folder.glob("*.index")) and not any(folder.glob("*.safetensors")):
        pretrained = _open_google(folder, architecture)
    elif weight_files(folder) or (from_hub and not weights):
        pretrained = _open_hub(folder)
    else:
        raise UserError(f"{name} holds no model.safetensors, pytorch_model.bin or TensorFlow checkpoint (*.index)")
    settings, tokens = pretrained.settings, len(pretrained.vocab)
    if architecture not in (None, settings["model"]):
        raise UserError(f"--architecture is {architecture}, but {folder} states {settings['model']}")
    if tokens > settings["vocab_size"]:
        raise UserError(f"{folder} has {tokens} tokens in its vocabulary, but vocab_size {settings['vocab_size']}")
    pretrained.origin = origin | pretrained.origin
    return pretrained


def _open_ours(folder: Path) -> Pretrained:
    """Its origin is that of the encoder that it was trained from."""
    config, vocab = ModelConfig.load(folder / CONFIG), read_vocab(folder / vocab_name(folder))
    origin = {key: value for key, value in config.training.items() if key in ("encoder_name", "encoder_revision")}
    return Pretrained(folder, config.encoder, vocab, config.tokenizer, [folder / WEIGHTS], ours=config, origin=origin)


def _open_google(folder: Path, architecture: str | None) -> Pretrained:
    checkpoint = GoogleCheckpoint(folder)
    settings = _settings(read_json(checkpoint.config), architecture or checkpoint.architecture(), checkpoint.config)
    # The index holds the checksums of the data.
    return Pretrained(folder, settings, *read_tokenizer(folder), [checkpoint.index], checkpoint.tensors)


def _open_hub(folder: Path) -> Pretrained:
    path = folder / CONFIG if (folder / CONFIG).exists() else only_file(folder, "*config*.json")
    kind, files = model_type_of(stated := read_json(path), folder), weight_files(folder)
    fields = as_bert_fields(kind, stated)
    return Pretrained(
        folder,
        _settings(fields, kind.architecture, path),
        *read_tokenizer(folder, stated.get("tokenizer_class") or kind.tokenizer_class),
        files,
        lambda: as_google_tensors(kind, fields, read_weights(files), folder),
    )


def _settings(fields: dict[str, Any], architecture: str, path: Path) -> dict[str, Any]:
    if architecture not in ARCHITECTURES:
        raise UserError(f"the architecture {architecture} is not supported; choose from {', '.join(ARCHITECTURES)}")
    if missing := [key for key in _NEEDED if key not in fields]:
        raise UserError(f"{path} lacks {', '.join(missing)}")
    if (activation := fields["hidden_act"]) not in _ACTIVATIONS:
        raise UserError(f"{path} has the activation {activation}, and only these load: {', '.join(_ACTIVATIONS)}")
    settings = {"model": architecture} | {key: fields[key] for key in _NEEDED + _OPTIONAL if key in fields}
    return settings | {"hidden_act": _ACTIVATIONS[activation]}

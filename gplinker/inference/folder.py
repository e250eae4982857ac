"""A model folder: weights, vocabulary and config.json, and the graph of a model that uses one."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gplinker.core.config import ModelConfig
from gplinker.core.errors import UserError
from gplinker.core.files import PARTIAL, user_path
from gplinker.core.manifest import (
    CONFIG,
    GRAPH,
    RANGES,
    TOKENIZER,
    VECTORS,
    VOCAB,
    WEIGHTS,
    checksum,
    read_checksums,
    vocab_name,
)
from gplinker.core.replacing import STAGED, finish_commit, new_model_folder, refuse_to_replace
from gplinker.inference.damage import is_from_a_script, verify, verify_vocab
from gplinker.inputs.featurizer import Featurizer
from gplinker.inputs.tokenizer_file import TokenizerFile
from gplinker.inputs.tokens import read_vocab

if TYPE_CHECKING:
    from gplinker.models.network import Network

__all__ = ["CONFIG", "GRAPH", "VECTORS", "VOCAB", "WEIGHTS", "ModelFolder", "new_model_folder", "write_model"]

UNFINISHED_RUN = f"training{PARTIAL}"


@dataclass(frozen=True)
class ModelFolder:
    """Each file is checked for damage before it is used. config.json is the user's to edit, so it only has to parse."""

    path: Path
    weights: Path  # absent from an exported folder
    config: ModelConfig
    vocab: list[str]
    checksums: dict[str, str]

    @classmethod
    def open(cls, model: str | Path) -> ModelFolder:
        """Takes the folder or its .h5 file."""
        given = user_path(model, "the model").absolute()
        path, weights = (given, given / WEIGHTS) if given.is_dir() else (given.parent, given)
        finish_commit(path)
        if not given.exists():
            raise UserError(f"there is no model at {model}")
        vocab = vocab_name(path)
        if missing := [name for name in (CONFIG, vocab) if not (path / name).exists()]:
            raise _not_a_model(path, missing)
        checksums, config = read_checksums(path), ModelConfig.load(path / CONFIG)
        if vocab in checksums or vocab == TOKENIZER:
            verify(path, vocab, checksums)
        else:
            verify_vocab(path / VOCAB, config.encoder["vocab_size"])
        return cls(path, weights, config, read_vocab(path / vocab), checksums)

    def verified(self, name: str) -> Path:
        """The path of one of the folder's files, after checking it."""
        verify(self.path, name, self.checksums)
        return self.path / name

    def verify_all(self) -> str:
        """Checks every file of a model that is to be trained further, and returns the weights' checksum."""
        for name in self._description[2:]:  # `open` checks the first two
            self.verified(name)
        return self.weights_checksum

    @cached_property
    def weights_checksum(self) -> str:
        """Identifies the weights, after checking them. A user may have put their own script's in place of ours."""
        found, name = checksum(self.weights), self.weights.name
        is_swapped = self.checksums.get(name, found) != found and is_from_a_script(self.weights)
        verify(self.path, name, {} if is_swapped else self.checksums, found)
        return found

    @cached_property
    def ranges(self) -> list[np.ndarray] | None:
        """What int8 needs, if these very weights were calibrated for it."""
        if RANGES not in self.checksums:
            return None
        with np.load(self.verified(RANGES)) as file:
            if self.weights.exists() and file["weights"] != self.weights_checksum:
                return None
            return [file[name] for name in file.files if name != "weights"]

    def save_ranges(self, ranges: Sequence[np.ndarray]) -> None:
        """For a staged folder, whose checksums are written when it is committed."""
        np.savez(self.path / RANGES, *ranges, weights=self.weights_checksum)

    def network(self, precision: str = "float32") -> Network:
        """The Keras model with its weights. This imports TensorFlow."""
        expected = self.weights_checksum
        from gplinker.models.network import Network

        network = Network.load(self.config, self.weights, precision)
        if checksum(self.weights) != expected:
            raise UserError(f"{self.weights} was replaced while it was being read; try again")
        return network

    def featurizer(self, graph: str | Path | None = None) -> Featurizer:
        """What makes this model's inputs. `graph` takes the place of the folder's own."""
        if not self.config.knowledge:
            if graph:
                raise UserError(f"{self.path} was trained without --knowledge, so it cannot use a graph")
            return Featurizer(self.config, self.vocab)
        from gplinker.knowledge.graph import Graph
        from gplinker.knowledge.vectors import EntityVectors

        vectors = EntityVectors.load(self.verified(VECTORS)) if VECTORS in self._description else None
        return Featurizer(self.config, self.vocab, Graph.load(graph or self.verified(GRAPH)), vectors)

    def stamp(self) -> str:
        """Identifies the model by its content, so that it is the same for a copy on another machine."""
        weights = self.weights_checksum if self.weights.exists() else None
        return checksum(repr([weights, self.checksums, self.config]).encode())

    def copy_description(self, target: Path) -> None:
        """Copies everything that prediction needs but the weights."""
        for name in self._description:
            shutil.copyfile(self.path / name if name == CONFIG else self.verified(name), target / name)

    @property
    def _description(self) -> list[str]:
        fusion = self.config.fusion
        return [CONFIG, vocab_name(self.path)] + [GRAPH] * bool(fusion) + [VECTORS] * (fusion == "ernie")


def _not_a_model(path: Path, missing: list[str]) -> UserError:
    if (path / UNFINISHED_RUN).exists():
        best = path / UNFINISHED_RUN / STAGED
        hint = f". Its best model so far is {best}" * (best / CONFIG).exists()
        return UserError(f"the run in {path} has not finished; if it was stopped, train with --resume{hint}")
    return UserError(
        f"{path} is not a model folder: it lacks {' and '.join(missing)}. "
        "Weights saved by the bert4keras scripts need `gplinker import-weights` first"
    )


def write_model(path: Path, save_weights: Callable[[Path], None], featurizer: Featurizer) -> None:
    """Writes every file of a model into the empty folder `path`, which `new_model_folder` gives."""
    save_weights(path / WEIGHTS)
    write_description(path, featurizer.config, featurizer.tokenizer.vocab)
    if featurizer.graph is not None:
        featurizer.graph.save(path / GRAPH)
    if featurizer.vectors is not None:
        featurizer.vectors.save(path / VECTORS)


def write_description(path: Path, config: ModelConfig, vocab: list[str]) -> None:
    (path / CONFIG).write_text(config.to_json(), encoding="utf-8")
    if isinstance(vocab, TokenizerFile):
        (path / TOKENIZER).write_bytes(vocab.content)
    else:
        (path / VOCAB).write_text("".join(f"{token}\n" for token in vocab), encoding="utf-8")


def refuse_to_overwrite(path: Path, overwrite: bool) -> None:
    """Refuses at once what `new_model_folder` would refuse, for a command that has slow work to do first."""
    refuse_to_replace(path, [WEIGHTS, CONFIG, VOCAB], overwrite)

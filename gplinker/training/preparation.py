"""From settings and data to a new model's configuration: its window and its knowledge."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from gplinker.core.config import Head, ModelConfig
from gplinker.core.errors import UserError
from gplinker.core.records import Record
from gplinker.core.tasks import TASKS
from gplinker.inference.folder import VECTORS, ModelFolder
from gplinker.inputs.documents import crossing_share, link_distances
from gplinker.inputs.featurizer import Featurizer
from gplinker.inputs.sentences import sentence_ends
from gplinker.inputs.tokens import Tokenizer
from gplinker.knowledge.graph import Graph
from gplinker.knowledge.matches import commonest_types
from gplinker.knowledge.vectors import EntityVectors
from gplinker.models.encoder import position_limit
from gplinker.models.pretrained import Pretrained
from gplinker.training.corpus import Corpus
from gplinker.training.settings import TaskSettings, TrainingSettings
from gplinker.training.tool_settings import PretrainSettings
from gplinker.training.transe import train_transe

SHORTEST_WINDOW, LONGEST_WINDOW = 64, 512
WIDEST_WINDOW = 1024  # for links that need it; beyond it, attention takes too much memory in training
STRAY_LINKS = 0.01  # so few links across sentences are mostly wrong sentence ends, and too few to learn from
DOCUMENT_SENTENCES = 3


def fitted_length(texts: Sequence[str], tokenizer: Tokenizer, limit: int = LONGEST_WINDOW) -> int:
    """A window that holds 99.5% of the texts whole. A model does best on windows like those that it was trained on."""
    longest = np.percentile([len(tokens.ids) + 2 for tokens in tokenizer.encode(texts)] or [0], 99.5, method="higher")
    return int(min(max(-(-longest // 16) * 16, SHORTEST_WINDOW), LONGEST_WINDOW, limit))


def make_config(
    task: str,
    labels: list[str],
    heads: list[Head],
    texts: Sequence[str],
    pretrained: Pretrained,
    settings: TrainingSettings,
) -> ModelConfig:
    """A model on the pretrained encoder, with a window that fits the texts and is no shorter than an old model's."""
    if pretrained.ours:
        ModelFolder.open(pretrained.folder).verify_all()
    tokenizer: dict[str, Any] = pretrained.tokenizer | {"fold": not settings.is_original}
    limit = position_limit(pretrained.settings)
    shortest = pretrained.ours.max_length if pretrained.ours else 0
    length = settings.max_length or max(fitted_length(texts, Tokenizer(pretrained.vocab, **tokenizer), limit), shortest)
    if length > limit**2:
        raise UserError(f"--max-length is {length}, and this encoder's hierarchical positions end at {limit**2}")
    encoder = with_dropout(pretrained.settings, settings.dropout_for(len(texts) or 1))
    return ModelConfig(
        task, labels, heads, encoder, tokenizer, length, unit="text" if settings.is_original else "window"
    )


def fit_to_links(
    config: ModelConfig, records: Sequence[Record], pretrained: Pretrained, settings: TrainingSettings
) -> None:
    """Chooses what a model reads at once, and widens its window if the links need that."""
    sections, old = TASKS[config.task].sections, pretrained.ours
    if config.has_links:
        sections = tuple(section for section in sections if section != "entities")
        needs_more = crossing_share(records, sections) > STRAY_LINKS
    else:  # in documents, the sentences around a name help to tell its type
        needs_more = fmean([len(sentence_ends(record["text"])) for record in records] or [0]) >= DOCUMENT_SENTENCES
    needs_more |= bool(old and old.task == config.task and old.unit == "window")
    config.unit = "window" if needs_more else "sentence" if config.has_links else "text"
    if needs_more and not settings.max_length:
        distances = link_distances(records, sections, Tokenizer(pretrained.vocab, **config.tokenizer))
        needed = -(-int(np.percentile(distances or [0], 99, method="higher") + 2) // 16) * 16
        config.max_length = max(config.max_length, min(needed, WIDEST_WINDOW))


def with_dropout(encoder: dict[str, Any], rate: float | None) -> dict[str, Any]:
    return encoder | (
        {} if rate is None else dict.fromkeys(["hidden_dropout_prob", "attention_probs_dropout_prob"], rate)
    )


def make_featurizer(
    task: str, labels: list[str], heads: list[Head], corpus: Corpus, pretrained: Pretrained, settings: TaskSettings
) -> Featurizer:
    """What turns a task's texts into windows and arrays. It holds the new model's configuration, as `config`."""
    config = make_config(task, labels, heads, corpus.texts, pretrained, settings)
    config.symmetric = list(getattr(settings, "symmetric", ()))
    if not settings.is_original:
        fit_to_links(config, corpus.train, pretrained, settings)
    if settings.knowledge is None:
        settings.refuse("needs --knowledge", "fusion", "entity_vectors", "soft_positions", "visible_matrix")
        return Featurizer(config, pretrained.vocab)
    graph = Graph.load(
        settings.knowledge, "utf-8" if settings.knowledge.parent == pretrained.folder else settings.encoding
    )
    if settings.fusion != "kbert":
        settings.refuse("is for --fusion kbert", "soft_positions", "visible_matrix")
    if settings.fusion == "ernie":
        return with_entity_vectors(config, graph, pretrained, settings)
    settings.refuse("is for --fusion ernie", "entity_vectors")
    if settings.fusion == "terms":
        known = (pretrained.ours.knowledge or {}).get("types", ()) if pretrained.ours else ()
        config.knowledge = {"fusion": "terms", "types": commonest_types(graph, known)}
        return Featurizer(config, pretrained.vocab, graph)
    positions = max(config.max_length, position_limit(pretrained.settings))
    switches = {"soft_positions": settings.soft_positions, "visible_matrix": settings.visible_matrix}
    config.knowledge = {"fusion": "kbert", "tree": {"max_position": positions, **switches}}
    return Featurizer(config, pretrained.vocab, graph)


def with_entity_vectors(
    config: ModelConfig, graph: Graph, pretrained: Pretrained, settings: TaskSettings | PretrainSettings
) -> Featurizer:
    """THU-ERNIE's inputs. An encoder that already has aggregators keeps the vectors that they were trained on."""
    known = settings.entity_vectors or pretrained.folder / VECTORS
    if settings.entity_vectors or known.exists():
        vectors = EntityVectors.load(known, settings.encoding)
    else:
        vectors = train_transe(graph, seed=settings.seed)
    config.knowledge = {"fusion": "ernie", "entity_size": vectors.dim}
    return Featurizer(config, pretrained.vocab, graph, vectors)

"""Continued masked-language training, with Baidu ERNIE's masking of tokens, phrases and entities.

With `dea`, the encoder also gets THU-ERNIE's aggregators, and learns to name the entity behind each link after
some links were hidden or replaced. The result is a folder for `gplinker train --encoder`.
"""

from typing import Any

import numpy as np

from gplinker.backend import tf
from gplinker.core.errors import log
from gplinker.core.windows import Arrays
from gplinker.inputs.featurizer import Featurizer
from gplinker.knowledge.graph import Graph
from gplinker.knowledge.links import corrupt_links
from gplinker.knowledge.masking import LEVELS, Level, SpanMasker
from gplinker.layers.token_predictor import TokenPredictor
from gplinker.models.encoder import build_encoder
from gplinker.models.heads import head
from gplinker.models.network import Network, Tensors
from gplinker.models.pretrained import Pretrained
from gplinker.training.corpus import load_texts
from gplinker.training.encoder_choice import encoder_for
from gplinker.training.examples import Examples
from gplinker.training.preparation import make_config, with_entity_vectors
from gplinker.training.run import Run
from gplinker.training.tool_settings import PretrainSettings


def pretrain(**given: Any) -> None:
    settings = PretrainSettings.of(**given)
    if not settings.knowledge:
        settings.refuse("needs --knowledge", "dea", *["masking"] * (settings.masking == "entity"))
    if not settings.dea:
        settings.refuse("needs --dea", "entity_vectors")
    run, texts = Run(settings), load_texts(settings.train, settings)
    pretrained = encoder_for(texts, settings)
    sizes = pretrained.settings
    predictor = TokenPredictor(sizes.get("embedding_size", sizes["hidden_size"]), sizes["vocab_size"])
    config = make_config("encoder", [], [head("tokens", predictor, [])], texts, pretrained, settings)
    graph = Graph.load(settings.knowledge, settings.encoding) if settings.knowledge else None
    featurizer = (
        with_entity_vectors(config, graph, pretrained, settings)
        if graph and settings.dea
        else Featurizer(config, pretrained.vocab)
    )
    if featurizer.vectors:
        config.heads.append(head("links", TokenPredictor(featurizer.vectors.dim), []))
    masker, levels = SpanMasker(featurizer.tokenizer, graph), LEVELS if graph else LEVELS[:2]
    windows = [window for group in featurizer.windows(texts) for window in group]

    def level_at(step: int, rng: np.random.Generator) -> Level:
        if settings.masking == "staged":
            return levels[
                step * len(levels) // (settings.steps_per_epoch(len(windows)) * settings.epochs_for(len(windows)))
            ]
        return levels[rng.integers(len(levels)) if settings.masking == "mixed" else levels.index(settings.masking)]

    def example(index: int, step: int) -> Arrays:
        rng = np.random.default_rng([settings.seed, step, index])
        arrays = featurizer.arrays(windows[index])
        arrays["tokens"], targets = masker.mask(windows[index], level_at(step, rng), rng)
        arrays["gold_tokens"] = _listed(targets, targets >= 0)
        if settings.dea:
            arrays |= _noisy_links(arrays, featurizer.arrays(windows[rng.integers(len(windows))]), rng)
        return arrays

    lengths = [len(window.ids) for window in windows]
    examples = Examples(featurizer, lengths, lambda indices, step: [example(index, step) for index in indices], texts)
    with run.scope():
        _initialize(network := Network(config, build_encoder(config, run.precision)), pretrained)
    for epoch in run.epochs(network, _loss, examples, settings, pretrained):
        if epoch.is_last:
            run.save(epoch)
    log(f"Saved in {settings.out}. Train on it with --encoder {settings.out}")


def _listed(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Rows of (position, value)."""
    return np.stack([np.flatnonzero(chosen), values[chosen]], axis=1).astype(np.int32)


def _noisy_links(own: Arrays, other: Arrays, rng: np.random.Generator) -> Arrays:
    """Replacements come from this window or from one other."""
    ids, vectors = own["entity_ids"], own["entity_vectors"]
    pool = [np.concatenate([own[name], other[name]]) for name in ("entity_ids", "entity_vectors")]
    noisy_ids, noisy_vectors = corrupt_links(pool[0], pool[1], rng)
    return {
        "entity_ids": noisy_ids[: len(ids)],
        "entity_vectors": noisy_vectors[: len(ids)],
        "gold_links": _listed(ids, ids > 0),
        "link_vectors": vectors[ids > 0],
    }


def _loss(network: Network, batch: Tensors) -> tf.Tensor:
    hidden, _ = network.encode(batch)

    def cross_entropy(head: str, table: tf.Tensor, names: tf.Tensor) -> tf.Tensor:
        """Each example's mean over its gold. `names` says what each row of `table` stands for, or −1 for padding."""
        positions, wanted = tf.unstack(batch[f"gold_{head}"], axis=-1)
        states = tf.gather(hidden, tf.maximum(positions, 0), batch_dims=1)
        logits = network.heads[head].logits(tf.reshape(states, [-1, hidden.shape[-1]]), table)
        everything = tf.reduce_logsumexp(tf.where(names >= 0, logits, -1e9), -1)
        right = tf.reduce_logsumexp(tf.where(names == tf.reshape(wanted, [-1, 1]), logits, -1e9), -1)
        real = tf.cast(wanted >= 0, tf.float32)
        return tf.math.divide_no_nan(
            tf.reduce_sum(tf.reshape(everything - right, tf.shape(real)) * real, 1), tf.reduce_sum(real, 1)
        )

    embeddings = tf.cast(network.encoder.layers["Embedding-Token"].embeddings, tf.float32)
    loss = cross_entropy("tokens", embeddings, tf.range(embeddings.shape[0]))
    if "links" in network.heads:  # the candidates are the batch's own entities
        vectors = tf.reshape(batch["link_vectors"], [-1, batch["link_vectors"].shape[-1]])
        loss += cross_entropy("links", vectors, tf.reshape(batch["gold_links"][..., 1], [-1]))
    return loss


def _initialize(network: Network, pretrained: Pretrained) -> None:
    pretrained.load_into(network)
    if not pretrained.tensors:
        return
    tensors, layer = pretrained.tensors(), network.heads["tokens"]
    stored = {
        "cls/predictions/transform/dense/kernel": layer.dense.kernel,
        "cls/predictions/transform/dense/bias": layer.dense.bias,
        "cls/predictions/transform/LayerNorm/gamma": layer.norm.gamma,
        "cls/predictions/transform/LayerNorm/beta": layer.norm.beta,
        "cls/predictions/output_bias": layer.bias,
    }
    if not stored.keys() <= tensors.keys():
        log("This encoder was published without its masked-language head, so a new one is trained.")
        return
    for name, weight in stored.items():
        weight.assign(tensors[name].astype(np.float32))

"""The jobs that every contender gets, as JSON."""

import dataclasses
import shutil
from pathlib import Path

import numpy as np

from gplinker import read_records
from gplinker.core.config import ModelConfig
from gplinker.core.manifest import write_checksums
from gplinker.inference.folder import WEIGHTS, ModelFolder, write_description
from gplinker.inputs.batches import training_batches
from gplinker.inputs.featurizer import Featurizer
from gplinker.models.network import Network
from gplinker.models.pretrained import open_encoder
from gplinker.tasks import ner
from gplinker.training.corpus import Corpus
from gplinker.training.preparation import with_dropout
from gplinker.training.settings import DEFAULT_ENCODER, EntitySettings

SETTINGS = EntitySettings.of(train=[], out=".")

LABELS = 10


def training_job(corpora: dict[str, Path], steps: int) -> dict:
    """For each way of batching, `steps` batches of 16 at evenly spaced quantiles of an epoch's batch lengths."""
    pretrained, chosen = open_encoder(DEFAULT_ENCODER), {}
    for name, path in corpora.items():
        records = list(read_records(path))
        labels = Corpus(records).labels("entities")[:LABELS]
        config = ModelConfig("ner", labels, ner.heads(labels, Corpus([]), SETTINGS), {}, {"lower_case": True}, 256)
        groups = Featurizer(config, pretrained.vocab).windows([record["text"] for record in records])
        examples = [
            {"tokens": window.ids.tolist(), "gold": ner.targets(record, window, config)["gold_entities"].tolist()}
            for record, group in zip(records, groups, strict=True)
            for window in group
        ]
        lengths, chosen[name] = np.array([len(example["tokens"]) for example in examples]), {}
        for way in ("shuffled", "by_length"):
            batches = training_batches(lengths, 16, np.random.default_rng(0), way == "by_length")
            batches = sorted((batch for batch in batches if len(batch) == 16), key=lambda batch: lengths[batch].max())
            # One batch from each share of the epoch: the one closest to that share's mean length.
            sizes = np.array([lengths[batch].max() for batch in batches])
            picks = [np.abs(sizes - share.mean()).argmin() for share in np.array_split(sizes, steps)]
            chosen[name][way] = [[examples[index] for index in batches[pick]] for pick in picks]
    encoder = {"encoder": with_dropout(pretrained.settings, 0.0), "encoder_name": DEFAULT_ENCODER}
    encoder["frozen"] = pretrained.settings["num_hidden_layers"] // 3
    return {"kind": "train", "labels": [str(label) for label in range(LABELS)], "corpora": chosen, **encoder}


def prediction_job(model: Path, data: Path, count: int, documents: int = 0) -> dict:
    """The first `count` texts of `data`, one short text, and documents of 2,500 characters made of its texts."""
    folder, texts = ModelFolder.open(model), [record["text"] for record in read_records(data)]
    joined = "".join(text.rstrip("，。") + "。" for text in texts)
    return {
        "kind": "predict",
        "encoder": folder.config.encoder,
        "labels": folder.config.labels,
        "weights": str(folder.weights),
        "vocab": str(folder.path / "vocab.txt"),
        "texts": texts[:count],
        "short": texts[0][:20],
        "documents": [joined[start : start + 2500] for start in range(0, 2500 * documents, 2500)],
    }


def with_labels(model: Path, count: int, out: Path) -> Path:
    """The entity model with `count` labels. Added labels are scored like any other, but never fire."""
    source = open_encoder(model)
    labels = [*source.ours.labels, *map(str, range(count))][:count]
    config = dataclasses.replace(source.ours, labels=labels, heads=ner.heads(labels, Corpus([]), SETTINGS))
    network = Network(config)
    network.heads["entities"].q_dense.bias.assign(np.full(2 * count, -30.0))
    source.load_into(network)
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    network.save(out / WEIGHTS)
    write_description(out, config, source.vocab)
    if ranges := ModelFolder.open(model).ranges:  # the encoder is the same
        ModelFolder.open(out).save_ranges(ranges)
        write_checksums(out)
    return out

"""Run by test_distribution.py in a process of its own: one step's loss and gradients, then two steps' weights."""

import json
import sys
from pkgutil import resolve_name
from unittest.mock import patch

import numpy as np

from gplinker.backend import keras
from gplinker.backend.devices import is_chief, strategy_for
from gplinker.core.tasks import TASKS
from gplinker.data import sample
from gplinker.models.encoder import build_encoder
from gplinker.models.network import Network
from gplinker.models.pretrained import open_encoder
from gplinker.training.corpus import Corpus
from gplinker.training.preparation import make_featurizer
from gplinker.training.stepper import Stepper
from support import read_lines, settings_for


@patch("gplinker.layers.span_pairs.DROPOUT", 0)  # its masks depend on how a batch is split
@patch("gplinker.layers.graph_classifiers.CONTEXT_DROPOUT", 0)
def measure(encoder, strategy, task="ner", **settings):
    script, pretrained = resolve_name(TASKS[task].script), open_encoder(encoder)
    options = settings_for(task, **{"precision": "float32", "ema": 0.9, "learning_rate": 1e-3} | settings)
    records = [record for record in read_lines(sample.TRAIN) if record["relations"]][:5]
    pretrained.settings |= {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    labels = (corpus := Corpus(records)).labels(TASKS[task].sections[0])
    featurizer = make_featurizer(task, labels, script.heads(labels, corpus, options), corpus, pretrained, options)
    examples = [
        featurizer.arrays(window) | script.targets(record, window, featurizer.config)
        for record in records
        for window in featurizer.windows([record["text"]])[0]
    ]
    keras.utils.set_random_seed(0)
    with strategy.scope():
        pretrained.load_into(network := Network(featurizer.config, build_encoder(featurizer.config, options.precision)))
        stepper = Stepper(network, script.loss, examples[0], options)
    found = {}
    for name, batch in [("uneven", examples), ("one", examples[:1])]:  # one example leaves a shard empty
        loss, gradients = stepper.gradients(batch, 0)
        found[f"{name}_loss"] = strategy.reduce("SUM", loss, None).numpy()
        found[f"{name}_gradients"] = np.concatenate(
            [np.ravel(strategy.reduce("SUM", part, None)) for part in gradients]
        )
    found["losses"] = np.array([stepper.step(examples, step, 1.0) for step in range(3)])
    found["stop"] = np.array(float(stepper.any_worker(is_chief(strategy))))
    return found, stepper, examples


if __name__ == "__main__":
    np.savez(sys.argv[2], **measure(sys.argv[1], strategy_for(json.loads(sys.argv[3])), *sys.argv[4:])[0])

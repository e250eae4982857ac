"""The original: its recipe on bert4keras's own layers and losses, in float32, with one call for each text.

Runs on its own stack (Python 3.7, TensorFlow 1.15) and on ours. Reads a job from workloads.py and prints rates.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

if find_spec("gplinker"):
    import gplinker.backend  # noqa: F401

import numpy as np
from bert4keras.backend import K, keras, multilabel_categorical_crossentropy
from bert4keras.layers import EfficientGlobalPointer, GlobalPointer
from bert4keras.models import build_transformer_model
from bert4keras.tokenizers import Tokenizer
from timing import dense_batch, latency, rate, run


def pointer_model(job: dict, head: Any) -> Any:
    encoder = build_transformer_model(**job["encoder"])
    return keras.models.Model(encoder.input, head(len(job["labels"]), 64)(encoder.output))


def train(job: dict) -> Callable:
    def loss(y_true: Any, y_pred: Any) -> Any:
        shape = (K.prod(K.shape(y_pred)[:2]), -1)
        return K.mean(multilabel_categorical_crossentropy(K.reshape(y_true, shape), K.reshape(y_pred, shape)))

    model = pointer_model(job, GlobalPointer)
    model.compile(loss=loss, optimizer=getattr(keras.optimizers, "legacy", keras.optimizers).Adam(2e-5))

    def step(batch: list) -> None:
        tokens, gold = dense_batch(batch, len(job["labels"]))
        model.train_on_batch([tokens, 0 * tokens], gold)

    for short in (3, 4, 5):  # TensorFlow 2 traces again until it has seen that lengths vary
        step([{"tokens": [101] * short, "gold": []}] * 16)
    return lambda: {corpus: rate(step, batches["shuffled"]) for corpus, batches in job["corpora"].items()}


def predict(job: dict) -> Callable:
    model, tokenizer = pointer_model(job, EfficientGlobalPointer), Tokenizer(job["vocab"], do_lower_case=True)
    model.load_weights(job["weights"])

    def extract(texts: list) -> list:
        [text] = texts
        tokens = tokenizer.tokenize(text, maxlen=512)
        places, ids = tokenizer.rematch(text, tokens), np.array([tokenizer.tokens_to_ids(tokens)])
        scores = model.predict([ids, 0 * ids], verbose=0)[0, :, 1:-1, 1:-1]
        return [(label, places[i + 1][0], places[j + 1][-1]) for label, i, j in np.argwhere(scores > 0)]

    return lambda: {
        "file": rate(extract, [[text] for text in job["texts"][:16]]),
        "one": latency(extract, [job["short"]]),
    }


if __name__ == "__main__":
    run(sys.argv[1], train=train, predict=predict)

"""Helpers that several test files share."""

import json
import string
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
from safetensors.numpy import save_file

from gplinker.core.tasks import TASKS
from gplinker.data import sample

LEGACY = Path(__file__).parent / "fixtures" / "legacy"
SHARED = Path(__file__).parents[2] / "shared" / "data"
# Enough for the tiny encoder to learn a few sentences by heart.
OVERFIT = {"learning_rate": 2e-3, "head_learning_rate": 1e-2, "dropout": 0.0, "precision": "float32", "freeze": 0}


def in_long_tier(*cases):
    """Further cases of a slow parametrised test, which only `make test-long` runs."""
    return [pytest.param(*(case if isinstance(case, tuple) else [case]), marks=pytest.mark.long) for case in cases]


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def read_lines(path):
    return json_lines(Path(path).read_text(encoding="utf-8"))


FEW = [record for record in read_lines(sample.TRAIN) if record["events"] and record["relations"]][:8]


def write_lines(path, records):
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding="utf-8")
    return path


def run(*arguments, check=True, **options):
    """Runs the command line in a new process."""
    command = [sys.executable, "-m", "gplinker", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert not check or result.returncode == 0, result.stderr
    return result


def sample_vocab():
    characters = set("".join(record["text"] for record in read_lines(sample.TRAIN) + read_lines(sample.DEV)).lower())
    pieces = string.ascii_lowercase + string.digits
    words = sorted((characters | set(pieces + string.punctuation)) - {" "})
    return ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *(f"##{piece}" for piece in pieces)]


def make_encoder(folder, hidden=32, layers=2, positions=64):
    rng, vocab, tensors = np.random.default_rng(0), sample_vocab(), {}

    def dense(name, outputs, inputs):
        tensors[f"{name}.weight"] = rng.normal(0, 0.5 * inputs**-0.5, (outputs, inputs))
        tensors[f"{name}.bias"] = rng.normal(0, 0.02, outputs)

    def norm(name):
        tensors[f"{name}.LayerNorm.weight"] = rng.normal(1, 0.05, hidden)
        tensors[f"{name}.LayerNorm.bias"] = rng.normal(0, 0.05, hidden)

    for name, rows, spread in [("word", len(vocab), 0.1), ("position", positions, 0.05), ("token_type", 2, 0.01)]:
        tensors[f"embeddings.{name}_embeddings.weight"] = rng.normal(0, spread, (rows, hidden))
    norm("embeddings")
    for layer in (f"encoder.layer.{index}" for index in range(layers)):
        for name in ["self.query", "self.key", "self.value", "output.dense"]:
            dense(f"{layer}.attention.{name}", hidden, hidden)
        dense(f"{layer}.intermediate.dense", 2 * hidden, hidden)
        dense(f"{layer}.output.dense", hidden, 2 * hidden)
        norm(f"{layer}.attention.output")
        norm(f"{layer}.output")
    config = {
        "model_type": "bert",
        "vocab_size": len(vocab),
        "hidden_size": hidden,
        "num_hidden_layers": layers,
        "num_attention_heads": 2,
        "intermediate_size": 2 * hidden,
        "hidden_act": "gelu",
        "max_position_embeddings": positions,
        "hidden_dropout_prob": 0.1,
        "attention_probs_dropout_prob": 0.1,
    }
    folder.mkdir(exist_ok=True)
    save_file({name: value.astype(np.float32) for name, value in tensors.items()}, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "vocab.txt").write_text("\n".join(vocab) + "\n", encoding="utf-8")
    return folder


def assert_close(found, wanted, tolerance):
    """Equal to `tolerance` times the largest finite value, with the same infinities."""
    found, wanted = np.asarray(found), np.asarray(wanted)
    scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1e-30)
    np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance * scale, equal_nan=False)


def without_scores(value):
    if isinstance(value, dict):
        return {key: without_scores(item) for key, item in value.items() if key != "score"}
    return [without_scores(item) for item in value] if isinstance(value, list) else value


def settings_for(task, **given):
    """A task's settings, for code that needs no data and no folder."""
    return resolve_name(TASKS[task].settings).of(**{"train": [], "out": "."} | given)

"""A run that is stopped, killed or out of disk goes on to the weights of an unbroken run."""

import random
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import gplinker
from gplinker import UserError
from gplinker.data import sample
from gplinker.models.network import Network
from gplinker.models.weights import read_layers
from support import read_lines

pytestmark = pytest.mark.slow

SETTINGS = {"train": sample.DEV, "epochs": 6, "batch_size": 2, "ema": 0.9, "learning_rate": 1e-3}


def weights(folder):
    return np.concatenate([value.ravel() for layer in read_layers(folder / "model.h5").values() for _, value in layer])


def interrupt(encoder, out, number, *more):
    """Starts the command, and sends it a signal at a random moment after it has made some headway."""
    flags = [str(part) for name, value in SETTINGS.items() for part in (f"--{name.replace('_', '-')}", value)]
    command = [
        sys.executable,
        "-m",
        "gplinker",
        "train",
        "ner",
        *flags,
        "--encoder",
        encoder,
        "--out",
        out,
        "--resume",
        *more,
    ]
    log = out / "metrics.jsonl"
    wanted = 2 + (log.read_bytes().count(b"\n") if log.exists() else 0)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not log.exists() or log.read_bytes().count(b"\n") < wanted:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        time.sleep(random.Random(number).uniform(0, 0.1))
        process.send_signal(number)
        return process.communicate()[1]


def test_interrupted_runs_end_with_the_unbroken_runs_weights(encoder, tmp_path, uncompiled):
    out = tmp_path / "broken"
    interrupt(encoder, out, signal.SIGKILL, "--checkpoint-minutes", "0")
    message = interrupt(encoder, out, signal.SIGTERM)
    assert "which is saved" in message and "Traceback" not in message
    with pytest.raises(UserError, match="--resume"):
        gplinker.train("ner", encoder=encoder, out=out, **SETTINGS)
    with pytest.raises(UserError, match="the data changed"):
        gplinker.train("ner", encoder=encoder, out=out, resume=True, **SETTINGS | {"train": read_lines(sample.DEV)[1:]})
    gplinker.train("ner", encoder=encoder, out=out, resume=True, **SETTINGS)
    gplinker.train("ner", encoder=encoder, out=tmp_path / "whole", **SETTINGS)
    np.testing.assert_array_equal(weights(out), weights(tmp_path / "whole"))
    resumed = [line["resumed_from_step"] for line in read_lines(out / "metrics.jsonl") if "resumed_from_step" in line]
    assert len(resumed) == 2 and 0 < resumed[0] < resumed[1] < 180


def test_a_full_disk_leaves_the_last_good_model(encoder, relation_model, tmp_path, monkeypatch, untrained):
    def fill_the_disk(network, path):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    files = {name: (relation_model / name).read_bytes() for name in ("model.h5", "config.json", "vocab.txt")}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    monkeypatch.setattr(Network, "save", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        gplinker.train("ner", train=sample.DEV, encoder=encoder, out=tmp_path, epochs=1, overwrite=True)
    assert {name: (tmp_path / name).read_bytes() for name in files} == files

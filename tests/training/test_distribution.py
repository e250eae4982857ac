"""However a batch is split, over replicas, worker processes or accumulation, it trains as it does on one device."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gradient_worker import measure

from gplinker.backend import tf
from gplinker.data import sample
from support import assert_close, read_lines

pytestmark = pytest.mark.slow

WORKER = [sys.executable, Path(__file__).parents[1] / "gradient_worker.py"]


@pytest.fixture(scope="module")
def one_device(encoder):
    return measure(encoder, tf.distribute.get_strategy())


def assert_same(found, wanted, tolerance=1e-5):
    for name in wanted:
        assert_close(found[name], wanted[name], tolerance * (10 if name == "losses" else 1))


def on_two_workers(command):
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (first, second)]}
    tasks = [json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}) for index in (0, 1)]
    workers = [
        subprocess.Popen(command(index), env=os.environ | {"TF_CONFIG": task}) for index, task in enumerate(tasks)
    ]
    try:
        assert [worker.wait(240) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()


def test_two_replicas(encoder, one_device, tmp_path):
    subprocess.run([*WORKER, encoder, tmp_path / "found.npz", "2"], check=True)
    assert_same(np.load(tmp_path / "found.npz"), one_device[0])


def test_two_worker_processes(encoder, one_device, tmp_path):
    on_two_workers(lambda index: [*WORKER, encoder, tmp_path / f"{index}.npz", "null"])
    for index in (0, 1):
        assert_same(np.load(tmp_path / f"{index}.npz"), one_device[0])


def test_only_the_chief_writes(encoder, tmp_path):
    command = [
        sys.executable,
        "-m",
        "gplinker",
        "train",
        "ner",
        "--train",
        sample.DEV,
        "--dev",
        sample.DEV,
        "--epochs",
        "2",
    ]
    on_two_workers(lambda index: [*command, "--encoder", encoder, "--out", tmp_path / str(index)])
    assert [line["step"] for line in read_lines(tmp_path / "0/metrics.jsonl")] == [4, 8]
    assert (tmp_path / "0/model.h5").exists() and not (tmp_path / "1").exists()


@pytest.mark.parametrize(
    ("settings", "tolerance"),
    [({"batch_size": 2}, 1e-5), ({"xla": True, "batch_size": 6}, 1e-5), ({"precision": "float16"}, None)],
)
def test_accumulation_xla_and_loss_scaling(encoder, one_device, settings, tolerance):
    found, stepper, examples = measure(encoder, tf.distribute.get_strategy(), **settings)
    if tolerance:
        assert_same(found, one_device[0], tolerance)
    else:  # the first scales overflow, and those steps are skipped
        assert [stepper.step(examples, step, 1.0) for step in range(3, 25)][-1] < 0.8 * found["losses"][0]


@pytest.mark.long
def test_the_pair_scorer_however_its_batch_is_split(encoder, tmp_path):
    whole, split = (
        measure(encoder, tf.distribute.get_strategy(), "re", **settings)[0]
        for settings in [{}, {"xla": True, "batch_size": 3}]
    )
    subprocess.run([*WORKER, encoder, tmp_path / "replicas.npz", "2", "re"], check=True)
    on_two_workers(lambda index: [*WORKER, encoder, tmp_path / f"{index}.npz", "null", "re"])
    for found in [split, *(np.load(tmp_path / f"{name}.npz") for name in ("replicas", 0, 1))]:
        assert_same(found, whole)


def test_the_moving_average_is_exact_from_the_first_step(one_device):
    _, stepper, examples = one_device
    weight, history = stepper.weights[-1], []
    for step in range(3):
        stepper.step(examples, step, 1.0)
        history.append(weight.numpy())
        with stepper.averaged():
            assert_close(weight.numpy(), np.average(history, 0, 0.9 ** np.arange(step, -1, -1)), 1e-5)
        assert (weight.numpy() == history[-1]).all()

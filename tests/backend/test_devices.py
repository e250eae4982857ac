"""XLA on several devices, and stopping a worker that is still waiting for the others."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import pytest
from numpy._core._multiarray_umath import __cpu_features__

from gplinker import UserError
from gplinker.backend import devices, tf

pytestmark = pytest.mark.slow


@pytest.mark.skipif(not __cpu_features__.get("AVX2"), reason="other processors keep TensorFlow's own choice")
def test_tensorflow_uses_onednn_on_avx2():
    from tensorflow.python.util._pywrap_util_port import IsMklEnabled

    assert IsMklEnabled()


def test_sigterm_stops_a_worker_that_waits_for_the_others():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        ports = [server.getsockname()[1] for server in (first, second)]
    task = {"cluster": {"worker": [f"127.0.0.1:{port}" for port in ports]}, "task": {"type": "worker", "index": 0}}
    script = "from gplinker.backend.devices import strategy_for; strategy_for(None)"
    with subprocess.Popen([sys.executable, "-c", script], env=os.environ | {"TF_CONFIG": json.dumps(task)}) as worker:
        try:
            while not _listens(ports[0]):
                assert worker.poll() is None
                time.sleep(0.1)
            time.sleep(1)
            worker.terminate()
            assert worker.wait(10) == -signal.SIGTERM
        finally:
            worker.kill()


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.long
def test_xla_on_two_devices_gives_one_devices_gradients(encoder):
    script = """
import sys
from pathlib import Path
from gradient_worker import measure, strategy_for
from support import assert_close
two, encoder = strategy_for(2), Path(sys.argv[1])
found, wanted = measure(encoder, two, xla=True, batch_size=6)[0], measure(encoder, strategy_for(1))[0]
for name in wanted:
    assert_close(found[name], wanted[name], 1e-4)
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-c", script, encoder], env=environment, check=False).returncode == 0


def test_a_gpu_that_tensorflow_cannot_use_is_named(monkeypatch, caplog):
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda _: [])
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: [])
    for has_driver in (False, True):
        monkeypatch.setattr(devices, "has_nvidia_driver", lambda has=has_driver: has)
        devices.check_gpus()
        assert (".[gpu]" in caplog.text) == has_driver


def test_a_gpu_without_cudas_compiler_is_refused(monkeypatch):
    def fail(_):
        raise tf.errors.InternalError(None, None, "libdevice not found")

    monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: ["GPU"])
    monkeypatch.setattr(tf, "function", lambda *_, **__: fail)
    with pytest.raises(UserError, match=r"libdevice not found.*\[gpu\]"):
        devices.check_gpus()

"""`make bench`: training and prediction, side by side with the alternatives. The contenders take turns.

It needs the public corpora (docs/benchmarks.md) and a quiet machine. The peers' environments, and any model that is
missing from --models, are made on the first run. Every contender uses a GPU if it finds one.
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any

from timing import FIGURES, seconds
from workloads import prediction_job, training_job, with_labels

import gplinker
from gplinker.backend.devices import grow_gpu_memory
from gplinker.backend.precision import best_precision

type Command = tuple[str | Path, ...]  # a Python, a script in this folder, and its arguments after the job

HERE = Path(__file__).parent
PEERS = {
    "original": "tensorflow==1.15.5 keras==2.3.1 h5py==2.10.0 protobuf<3.21 bert4keras==0.11.5",
    "torch": "torch==2.16.0 transformers==5.27.1",
}
CORPORA = {  # for each task: what its model is trained on, and what it is timed on
    "ner": ("cluener/train.json", "cluener/dev.json"),
    "re": ("cmeie/CMeIE_dev.jsonl", "cmeie/CMeIE_dev.jsonl"),
    "ee": ("fewfc/train_base.json", "fewfc/test_base.json"),
}


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.work = options, options.work
        self.work.mkdir(parents=True, exist_ok=True)
        grow_gpu_memory()
        self.precision = "bfloat16" if best_precision() == "bfloat16" else "float32"

    def python(self, peer: str) -> Path:
        folder = self.work / peer
        if not (folder / "ready").exists():
            subprocess.run(
                [self.options.python37 if peer == "original" else sys.executable, "-m", "venv", folder], check=True
            )
            for packages in (["--upgrade", "pip", "wheel"], PEERS[peer].split()):
                subprocess.run([folder / "bin/python", "-m", "pip", "install", "--quiet", *packages], check=True)
            (folder / "ready").touch()
        return folder / "bin/python"

    def model(self, task: str) -> Path:
        if not ((out := self.options.models / task) / "model.h5").exists():
            gplinker.train(task, train=self.options.data / CORPORA[task][0], out=out, epochs=1, resume=True)
        return out

    def race(self, job: dict, contenders: dict[str, Command]) -> dict[str, dict]:
        """Each contender's medians. The first turn only warms up. `spread` compares odd turns with even ones."""
        (path := self.work / "job.json").write_text(json.dumps(job), encoding="utf-8")
        # TF_KERAS, TF2_BEHAVIOR and XLA_FLAGS, set by our imports, would change how the original's stack runs.
        environment = {key: value for key, value in os.environ.items() if not key.startswith(("TF_", "TF2_", "XLA_"))}
        environment |= {"TF_FORCE_GPU_ALLOW_GROWTH": "true", "TF_CPP_MIN_LOG_LEVEL": "3"}  # all share one GPU
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": environment}
        with ExitStack() as stack:
            processes = {
                name: stack.enter_context(subprocess.Popen([python, HERE / script, path, *arguments], **pipes))
                for name, (python, script, *arguments) in contenders.items()
            }
            turns = [
                {name: turn(name, process) for name, process in processes.items()}
                for _ in range(1 + self.options.turns)
            ]
        return {name: show(name, medians([found[name] for found in turns[1:]])) for name in contenders}

    def originals(self) -> dict[str, Command]:
        """TensorFlow 1.15 needs Python 3.7, and has no build for recent GPUs."""
        own = self.options.python37 and {"the original, its own stack": (self.python("original"), "peer_original.py")}
        return (own or {}) | {"the original, our stack": (sys.executable, "peer_original.py")}

    def torch(self, *precisions: str) -> dict[str, Command]:
        return {f"PyTorch {name}": (self.python("torch"), "peer_torch.py", name) for name in precisions}

    def train(self) -> None:
        """Texts per second."""
        corpora = {"CLUENER": "cluener/train.json", "CMeEE": "cmeee/CMeEE_dev.json"}
        job = training_job({name: self.options.data / path for name, path in corpora.items()}, self.options.steps)
        compare(self.race(job, {"gplinker": ours()} | self.torch(self.precision) | self.originals()))

    def head(self) -> None:
        """A step at length 256 and batch 16."""
        self.race(
            training_job({}, 0) | {"kind": "head"}, {f"{count} labels": ours(labels=count) for count in (1, 1000)}
        )

    def predict(self) -> None:
        """`file` in texts per second, `one` in milliseconds, `document_characters` per second."""
        job = prediction_job(self.model("ner"), self.options.data / CORPORA["ner"][1], self.options.texts, documents=1)
        contenders = {"gplinker": ours(), f"gplinker {self.precision}": ours(precision=self.precision)}
        contenders |= {f"gplinker {other.name}": ours(model=other) for other in self.options.also}
        compare(self.race(job, contenders | self.torch(self.precision, "int8") | self.originals()))
        self.command_line(self.model("ner"), job)

    def prompted(self) -> None:
        """UIE's and GLiNER's networks, and entity models with as many labels, in texts per second."""
        job, contenders = prediction_job(self.model("ner"), self.options.data / CORPORA["ner"][1], 64), {}
        for count in (10, 50):
            model = with_labels(self.model("ner"), count, self.work / f"labels-{count}")
            contenders[f"gplinker, {count} labels"] = ours(model=model)
            contenders[f"{count} labels"] = self.python("torch"), "peer_prompted.py", self.precision, str(count)
        self.race(job, contenders)

    def tasks(self) -> None:
        """Relations and events, in the units of `predict`."""
        for task in ("re", "ee"):
            job = prediction_job(
                self.model(task), self.options.data / CORPORA[task][1], self.options.texts, documents=1
            )
            self.race(job, {f"gplinker {task}": ours()})
            self.command_line(self.model(task), job)

    def command_line(self, model: Path, job: dict) -> None:
        """Whole processes, from start to exit."""
        times = {}
        for name, texts in [("one", [job["short"]]), ("file", job["texts"]), ("documents", job["documents"])]:
            lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
            command = [sys.executable, "-m", "gplinker", "predict", model]
            process = partial(subprocess.run, command, input=lines.encode(), capture_output=True, check=True)
            times[f"{name}_seconds"] = seconds(process)
        show("  the command line", times)


def show(name: str, figures: dict) -> dict:
    print(f"{name:44}", *(f"{key} {value:.4g}  " for key, value in figures.items()), flush=True)
    return figures


def ours(**settings: object) -> Command:
    return sys.executable, "ours.py", json.dumps(settings, default=str)


def turn(name: str, process: Any) -> dict:
    print(file=process.stdin, flush=True)
    for line in process.stdout:
        if line.startswith(FIGURES):
            return json.loads(line.removeprefix(FIGURES))
    sys.exit(f"{name} failed")


def medians(turns: list[dict]) -> dict:
    first = next(iter(turns[0]))
    halves = [median(found[first] for found in turns[side::2]) for side in (0, 1)]
    found = {key: median(found[key] for found in turns) for key in turns[0]}
    return found | {"spread_percent": 100 * (max(halves) / min(halves) - 1)}


def compare(found: dict[str, dict]) -> None:
    """How many times better each of our contenders is than each peer."""
    for name, peer in product(found, repeat=2):
        if name.startswith("gplinker") and not peer.startswith("gplinker"):
            keys = [key for key in found[peer] if key != "spread_percent"]
            show(
                f"  {name} × {peer}",
                {key: (found[name][key] / found[peer][key]) ** (-1 if key == "one" else 1) for key in keys},
            )


if __name__ == "__main__":
    parts = ["train", "head", "predict", "prompted", "tasks"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of corpora")
    parser.add_argument("--models", type=Path, default=Path("runs/bench"), help="holds ner/, re/ and ee/")
    parser.add_argument("--also", type=Path, nargs="*", default=[], help="more entity models to time, such as students")
    parser.add_argument("--work", type=Path, default=Path("build/bench"))
    parser.add_argument("--python37", help="a Python 3.7, to time the original on its own stack too")
    parser.add_argument("--turns", type=int, default=6, help="timed turns of each contender; at least 2")
    parser.add_argument("--steps", type=int, default=2, help="training steps in a turn, for each corpus")
    parser.add_argument("--texts", type=int, default=200, help="texts predicted in a turn")
    bench = Bench(parser.parse_args())
    for part in bench.options.only:
        print(f"\n{part}: {getattr(bench, part).__doc__}")
        getattr(bench, part)()

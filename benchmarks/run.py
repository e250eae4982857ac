"""`make bench`: training and prediction, side by side with the alternatives, one process after another.

It needs the public corpora (docs/benchmarks.md), Python 3.7 for the original's stack, and a quiet machine. The
peers' environments, and any model that is missing from --models, are made on the first run.
"""

import argparse
import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from timing import seconds
from workloads import prediction_job, training_job, with_labels

import gplinker

HERE = Path(__file__).parent
PEERS = {
    "original": "tensorflow==1.15.5 keras==2.3.1 h5py==2.10.0 protobuf<3.21 bert4keras==0.11.5",
    # bert4torch imports the last three without requiring them.
    "torch": "torch==2.14.1 bert4torch==0.6.2 transformers==5.27.1 requests httpx torchvision==0.29.1",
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

    def measure(self, name: str, job: dict, python: str | Path, script: str, *arguments: str) -> dict:
        (path := self.work / "job.json").write_text(json.dumps(job), encoding="utf-8")
        # TF_KERAS, TF2_BEHAVIOR and XLA_FLAGS, set by our imports, would change how the original's stack runs.
        environment = {key: value for key, value in os.environ.items() if not key.startswith(("TF_", "TF2_", "XLA_"))}
        command = [python, HERE / script, path, *arguments]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if result.returncode:
            sys.exit(f"{name} failed:\n{result.stderr}")
        return show(name, json.loads(result.stdout.splitlines()[-1]))

    def ours(self, name: str, job: dict, **settings: object) -> dict:
        return self.measure(name, job, sys.executable, "ours.py", json.dumps(settings, default=str))

    def peers(self, job: dict) -> dict[str, dict]:
        contenders = {
            "the original, its own stack": (self.python("original"), "peer_original.py"),
            "the original, our stack": (sys.executable, "peer_original.py"),
            "bert4torch": (self.python("torch"), "peer_torch.py", "float32"),
            "PyTorch bfloat16": (self.python("torch"), "peer_torch.py", "bfloat16"),
        }
        return {name: self.measure(name, job, *command) for name, command in contenders.items()}

    def train(self) -> None:
        """Texts per second."""
        corpora = {"CLUENER": "cluener/train.json", "CMeEE": "cmeee/CMeEE_dev.json"}
        job = training_job({name: self.options.data / path for name, path in corpora.items()}, self.options.steps)
        ours = {
            "default": self.ours("gplinker", job),
            "float32": self.ours("gplinker float32", job, precision="float32"),
        }
        first = job | {"corpora": {"CLUENER": job["corpora"]["CLUENER"]}}
        self.ours("gplinker --freeze 0", first, freeze=0)
        compare(
            ours,
            {"--recipe original": self.ours("gplinker --recipe original", first, recipe="original")} | self.peers(job),
        )

    def head(self) -> None:
        """A step at length 256 and batch 16: memory with each count of labels alone, then time side by side."""
        job = training_job({}, 0) | {"kind": "head"}
        for labels, turns in [([1], 1), ([1000], 1), ([1, 1000], 15)]:
            self.ours(f"labels {labels}", job | {"labels": labels, "turns": turns})

    def predict(self) -> None:
        """`file` in texts per second, `one` in milliseconds, `document_characters` per second."""
        model, data = self.model("ner"), self.options.data / CORPORA["ner"][1]
        job, brief = prediction_job(model, data, self.options.texts, documents=2), prediction_job(model, data, 192)
        ours = {
            "default": self.ours("gplinker", job),
            "float32": self.ours("gplinker float32", brief, precision="float32"),
        }
        ours |= {str(other): self.ours(f"gplinker {other}", job, model=other) for other in self.options.also}
        compare(ours, self.peers(job))
        self.command_line(model, job)

    def tasks(self) -> None:
        """Relations and events, in the units of `predict`."""
        for task in ("re", "ee"):
            job = prediction_job(
                self.model(task), self.options.data / CORPORA[task][1], self.options.texts, documents=1
            )
            self.ours(f"gplinker {task}", job)
            self.command_line(self.model(task), job)

    def labels(self) -> None:
        """Entities with few and many labels, in the units of `predict`."""
        models = {count: with_labels(self.model("ner"), count, self.work / f"labels-{count}") for count in (3, 300)}
        for count in (3, 300, 300, 3):  # so that drift falls on both alike
            self.ours(f"{count} labels", prediction_job(models[count], self.options.data / CORPORA["ner"][1], 500))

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


def compare(ours: dict[str, dict], peers: dict[str, dict]) -> None:
    for name, found in ours.items():
        for peer, theirs in peers.items():
            ratios = {key: value / found[key] if key == "one" else found[key] / value for key, value in theirs.items()}
            show(f"  {name} × {peer}", ratios)


if __name__ == "__main__":
    parts = ["train", "head", "predict", "tasks", "labels"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of corpora")
    parser.add_argument("--models", type=Path, default=Path("runs/bench"), help="holds ner/, re/ and ee/")
    parser.add_argument("--also", type=Path, nargs="*", default=[], help="more entity models to time: int8, students")
    parser.add_argument("--work", type=Path, default=Path("build/bench"))
    parser.add_argument("--python37", default="python3.7")
    parser.add_argument("--steps", type=int, default=3, help="training steps timed for each corpus")
    parser.add_argument("--texts", type=int, default=1000, help="texts in the predicted file")
    bench = Bench(parser.parse_args())
    for part in bench.options.only:
        print(f"\n{part}: {getattr(bench, part).__doc__}")
        getattr(bench, part)()

"""gplinker, on the same jobs as the peers. The second argument is options as JSON."""

import json
import resource
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from timing import latency, rate, run, seconds

from gplinker import Extractor

SETTINGS = json.loads(sys.argv[2])


def make_step(job: dict, labels: list[str]) -> tuple[Any, Any]:
    from gplinker.backend.precision import best_precision
    from gplinker.core.config import ModelConfig
    from gplinker.models.encoder import build_encoder
    from gplinker.models.network import Network
    from gplinker.models.pretrained import open_encoder
    from gplinker.tasks import ner
    from gplinker.training.corpus import Corpus
    from gplinker.training.settings import EntitySettings
    from gplinker.training.stepper import Stepper

    defaults = {} if "recipe" in SETTINGS else {"freeze": job["frozen"], "precision": best_precision()}
    settings = EntitySettings.of(train=[], out=".", **defaults | SETTINGS)
    config = ModelConfig("ner", labels, ner.heads(labels, Corpus([]), settings), job["encoder"], {}, 512)
    open_encoder(job["encoder_name"]).load_into(network := Network(config, build_encoder(config, settings.precision)))

    def arrays(example: dict) -> dict:
        gold = np.int32(example["gold"]).reshape(-1, 3)
        return {"tokens": np.int32(example["tokens"]), "gold_entities": gold, "truth_entities": np.ones(len(gold), "f")}

    stepper = Stepper(network, ner.loss, arrays({"tokens": [101], "gold": []}), settings)
    return lambda batch: stepper.step([arrays(example) for example in batch], 0, 0.01), settings


def train(job: dict) -> Callable:
    step, options = make_step(job, job["labels"])
    way = "by_length" if options.by_length else "shuffled"
    return lambda: {corpus: rate(step, batches[way]) for corpus, batches in job["corpora"].items()}


def head(job: dict) -> Callable:
    """A step at length 256 and batch 16."""
    step, _ = make_step(job, list(map(str, range(SETTINGS.pop("labels")))))
    batch = [{"tokens": [*range(1000, 1256)], "gold": [[0, 9 * k + 1, 9 * k + 4] for k in range(20)]}] * 16
    return lambda: {
        "seconds": seconds(step, batch),
        "gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }


def predict(job: dict) -> Callable:
    extractor = Extractor.load(SETTINGS.pop("model", job["weights"]), **SETTINGS)
    runtime, inside = extractor.runtime, []

    def timed(batch: dict) -> dict:
        outputs: dict = {}
        inside.append(seconds(lambda: outputs.update(runtime(batch))))
        return outputs

    def turn() -> dict:
        inside.clear()
        took = seconds(extractor.predict, job["texts"])
        found = {"file": len(job["texts"]) / took, "outside_percent": 100 * (1 - sum(inside) / took)}
        if job["documents"]:
            found["document_characters"] = sum(map(len, job["documents"])) / seconds(
                extractor.predict, job["documents"]
            )
        return found | {"one": latency(extractor.predict, job["short"])}

    timed.batch_tokens, extractor.runtime = runtime.batch_tokens, timed
    return turn


if __name__ == "__main__":
    run(sys.argv[1], train=train, head=head, predict=predict)

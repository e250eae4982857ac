"""F1 on public corpora, a sentence at a time and in documents. Results are JSON lines.

    python benchmarks/accuracy.py cluener --data DIR --out DIR
    python benchmarks/accuracy.py cmeie --data DIR --out DIR --options '{"epochs": 1}' '{"recipe": "original"}'

The epoch and the threshold are chosen on a twentieth of the training data, which is held out. The scored data
chooses nothing. Models are kept in --out, so it can be stopped and started again.
"""

import argparse
import json
import re
from itertools import batched
from pathlib import Path
from typing import Any

from corpora import CORPORA

import gplinker
from gplinker import Extractor, Record
from gplinker.core.records import empty_record
from gplinker.inputs.documents import crossing_share, joined
from gplinker.metrics.scoring import score

THRESHOLDS = [0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]


def f1(gold: list[Record], predicted: list[Record], model: Extractor) -> dict[str, float]:
    return {name: round(100 * found["f1"], 2) for name, found in score(gold, predicted, model.config).items()}


def crossing_recall(gold: list[Record], predicted: list[Record], model: Extractor) -> dict[str, str]:
    """How many of the relations, and of the arguments, that cross a sentence end were found."""

    def crosses(text: str, section: str, item: Any) -> bool:
        return crossing_share([empty_record(text) | {section: [item]}], [section]) > 0

    crossing = [
        record
        | {
            "relations": [item for item in record["relations"] if crosses(record["text"], "relations", item)],
            "events": [
                part
                for event in record["events"]
                for span in event["arguments"]
                if crosses(record["text"], "events", part := event | {"arguments": [span]})
            ],
        }
        for record in gold
    ]
    found = score(crossing, predicted, model.config)
    return {name: "{correct} of {gold}".format(**found[name]) for name in found.keys() & {"relations", "arguments"}}


def evaluate(model: Extractor, test: list[Record]) -> dict[str, Any]:
    documents = list(map(joined, batched(test, 10, strict=False)))
    own, *swept = model.sweep(test, [model.threshold, *THRESHOLDS])
    in_documents = model.predict(documents)
    return {
        "threshold": model.threshold,
        "f1": f1(test, own, model),
        "f1_in_documents": f1(documents, in_documents, model),
        "crossing": crossing_recall(test, own, model),
        "crossing_in_documents": crossing_recall(documents, in_documents, model),
        "by_threshold": {
            level: list(f1(test, found, model).values()) for level, found in zip(THRESHOLDS, swept, strict=True)
        },
    }


def measure(options: dict[str, Any], given: argparse.Namespace) -> dict[str, Any]:
    corpus = CORPORA[given.corpus]
    task, (train, held_out, test) = given.task or corpus.task, corpus.split(given.data)
    train, held_out = (train + held_out, []) if given.no_dev else (train, held_out)
    train = train[: given.sentences]
    out = given.out / "-".join([given.corpus, task, str(len(train)), *re.findall(r"[\w.]+", json.dumps(options))])
    model = gplinker.train(
        task, train, dev=held_out or None, out=out, resume=True, **{"encoder": corpus.encoder} | options
    )
    made = model.config.training
    run = {"corpus": given.corpus, "task": task, "options": options, "texts": [len(train), len(held_out), len(test)]}
    return run | {"epoch": made["epoch"], "held_out": round(100 * made.get("f1", 0), 2)} | evaluate(model, test)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", choices=CORPORA)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the corpora")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--no-dev", action="store_true", help="also train on the held-out part, and choose nothing")
    parser.add_argument("--task", help="in place of the corpus's own")
    parser.add_argument("--sentences", type=int, help="how many to train on; by default all")
    parser.add_argument("--options", type=json.loads, nargs="+", default=[{}], help="one JSON object for each run")
    arguments = parser.parse_args()
    for run in arguments.options:
        print(json.dumps(measure(run, arguments)), flush=True)

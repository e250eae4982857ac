"""F1 from few labelled texts, with a term list and raw text. Results are JSON lines.

    python benchmarks/few_labels.py cluener --data DIR --out DIR --labelled 500 --terms good --raw

A draw shuffles the training texts. The first are the labelled ones. For CLUENER, the next 5,000 give the list: each
entity string with its commonest label. The rest, without their labels, are the raw text. With `--labelled 0`, the
list prelabels the raw text. There is no dev data.
"""

import argparse
import json
import random
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from accuracy import evaluate
from corpora import CORPORA

import gplinker
from gplinker import Record
from gplinker.knowledge.graph import Graph
from gplinker.training.prelabel import prelabel

LISTED = 5000


def term_list(records: list[Record], shuffled: bool) -> Graph:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for entity in (entity for record in records for entity in record["entities"]):
        counts[entity["text"]][entity["label"]] += 1
    labels = [found.most_common(1)[0][0] for found in counts.values()]
    if shuffled:
        random.Random(0).shuffle(labels)
    return Graph((term, "type", label) for term, label in zip(counts, labels, strict=True))


def measure(given: argparse.Namespace) -> dict[str, Any]:
    corpus = CORPORA[given.corpus]
    train, held_out, test = corpus.split(given.data)
    random.Random(given.draw).shuffle(records := train + held_out)
    listed = given.labelled + LISTED * (corpus.task == "ner")
    labelled, raw = records[: given.labelled], [{"text": record["text"]} for record in records[listed:]]
    run = {name: getattr(given, name) for name in ("corpus", "labelled", "terms", "raw", "draw")}
    (out := given.out / "-".join(map(str, run.values()))).mkdir(parents=True, exist_ok=True)
    options: dict[str, Any] = {"unlabelled": raw} if given.raw and labelled else {}
    if given.terms:
        terms = (
            Graph.load(given.data / "kbert/kgs/Medical.spo")
            if given.terms == "medical"
            else term_list(records[given.labelled : listed], given.terms == "shuffled")
        )
        terms.save(out / "terms.tsv")
        options["knowledge"] = out / "terms.tsv"
        labelled = labelled or list(prelabel(raw, terms))
    model = gplinker.train(corpus.task, labelled, encoder=corpus.encoder, out=out, resume=True, **options)
    return run | evaluate(model, test)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", choices=CORPORA)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the corpora")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--labelled", type=int, default=500)
    parser.add_argument("--terms", choices=["good", "shuffled", "medical"])
    parser.add_argument("--raw", action="store_true")
    parser.add_argument("--draw", type=int, default=0)
    print(json.dumps(measure(parser.parse_args())), flush=True)

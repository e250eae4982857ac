"""F1 from texts that `data select` chooses, beside random ones with more characters. Results are JSON lines.

    python benchmarks/selection.py cluener --data DIR --out DIR --rounds 100 200

The first round chooses with no model, and each later one with a model of all that is chosen so far. The corpus's own
labels stand in for the labeller. There is no dev data.
"""

import argparse
import json
import random
from bisect import bisect_left
from itertools import accumulate
from pathlib import Path

from accuracy import f1
from corpora import CORPORA

import gplinker
from gplinker import Extractor, Record
from gplinker.tools.labelling.select import select

MORE_CHARACTERS = 1.5


def compare(given: argparse.Namespace) -> None:
    corpus = CORPORA[given.corpus]
    train, held_out, test = corpus.split(given.data)
    random.Random(given.draw).shuffle(records := train + held_out)
    by_text = {record["text"]: record for record in records}

    def trained(name: str, labelled: list[Record]) -> Extractor:
        out = given.out / f"{given.corpus}-{name}-{len(labelled)}-{given.draw}"
        model = gplinker.train(corpus.task, labelled, encoder=corpus.encoder, out=out, resume=True)
        assert model
        size = {"texts": len(labelled), "characters": sum(len(record["text"]) for record in labelled)}
        print(json.dumps({"choice": name, **size, "f1": f1(test, model.predict(test), model)}), flush=True)
        return model

    # `select` does not depend on the texts' order, so each draw offers it another half of them.
    offered, chosen, model = [{"text": record["text"]} for record in records[::2]], list[Record](), None
    for count in given.rounds:
        chosen += [by_text[record["text"]] for record in select(offered, count, model, chosen)]
        model = trained("selected", chosen)
    wanted = MORE_CHARACTERS * sum(len(record["text"]) for record in chosen)
    trained("random", records[: bisect_left(list(accumulate(len(record["text"]) for record in records)), wanted) + 1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", choices=CORPORA)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the corpora")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--rounds", type=int, nargs="+", default=[100, 200], help="how many texts each round chooses")
    parser.add_argument("--draw", type=int, default=0)
    compare(parser.parse_args())

"""Spoils 5% of CLUENER's training labels, trains on that file, and counts what `data audit` finds. Prints JSON.

python benchmarks/audit.py --data DIR --out DIR
"""

import argparse
import json
import random
from pathlib import Path
from typing import Any

import gplinker
from gplinker import Record
from gplinker.core.records import span_at
from gplinker.tools.labelling.audit import audit

SHARE, KINDS = 0.05, ["changed", "dropped", "shifted"]


def spoil(records: list[Record], seed: int) -> list[tuple[int, str, int, int]]:
    """Changes the records. Returns the record's index, the kind and the true offsets of each spoilt label."""
    rng, spoilt = random.Random(seed), []
    labels = sorted({entity["label"] for record in records for entity in record["entities"]})
    for index, record in enumerate(records):
        for entity in [entity for entity in record["entities"] if rng.random() < SHARE]:
            kind, start, end = rng.choice(KINDS), entity["start"], entity["end"]
            record["entities"].remove(entity)
            taken = {offset for other in record["entities"] for offset in range(other["start"], other["end"])}
            moves = [(start - 1, end), (start + 1, end), (start, end - 1), (start, end + 1)]
            moves = [(a, b) for a, b in moves if 0 <= a < b <= len(record["text"]) and taken.isdisjoint(range(a, b))]
            if kind == "shifted" and moves:
                record["entities"].append(entity | span_at(record["text"], *rng.choice(moves)))
            elif kind != "dropped":
                kind = "changed"
                record["entities"].append(entity | {"label": rng.choice([x for x in labels if x != entity["label"]])})
            spoilt.append((index, kind, start, end))
    return spoilt


def found(doubts: list[dict[str, Any]], spoilt: list[tuple[int, str, int, int]]) -> dict[str, Any]:
    """The spoilt share of the first 100 records, and each kind's recall among as many doubts as labels were spoilt."""
    first = list(dict.fromkeys(doubt["line"] for doubt in doubts))[:100]
    figures = {"doubts": len(doubts), "spoilt_of_first_100": len({index for index, *_ in spoilt}.intersection(first))}
    for name, some in [("recall", doubts[: len(spoilt)]), ("recall_of_all_doubts", doubts)]:
        spans = ((doubt["line"], doubt["labelled"] or doubt["suggested"]) for doubt in some)
        named = {(line, offset) for line, span in spans for offset in range(span["start"], span["end"])}
        hits = [(kind, any((index, at) in named for at in range(start, end))) for index, kind, start, end in spoilt]
        figures[name] = {
            kind: round(sum(hit for own, hit in hits if own == kind) / sum(own == kind for own, _ in hits), 2)
            for kind in KINDS
        }
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the corpora")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--sentences", type=int, help="how many to use; by default all")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    data = list(gplinker.read_records(given.data / "cluener/train.json"))[: given.sentences]
    changes, numbers = spoil(data, given.seed), range(len(data))
    print(json.dumps({"spoilt": len(changes), "without_a_model": found(audit(data, numbers), changes)}), flush=True)
    model = gplinker.train("ner", data, out=given.out, resume=True)
    print(json.dumps({"with_the_model": found(audit(data, numbers, model), changes)}))

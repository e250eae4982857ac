"""What every contender shares. It also runs on Python 3.7.

A contender is a process that prepares its job, and then takes one timed turn for each line on its standard input.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

FIGURES = "figures: "  # starts the line that ends a turn


def seconds(work: Callable, *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def rate(work: Callable, batches: list) -> float:
    """Texts per second."""
    return sum(map(len, batches)) / sum(seconds(work, batch) for batch in batches)


def latency(work: Callable, argument: object) -> float:
    """The median of 9 calls, in milliseconds."""
    return 1000 * float(np.median([seconds(work, argument) for _ in range(9)]))


def dense_batch(batch: list, labels: int) -> tuple:
    """Padded token ids, and gold as the 0/1 tensor that the peers' losses take."""
    length = max(len(example["tokens"]) for example in batch)
    tokens, gold = np.zeros((len(batch), length), np.int64), np.zeros((len(batch), labels, length, length), np.float32)
    for row, example in enumerate(batch):
        tokens[row, : len(example["tokens"])] = example["tokens"]
        for label, first, last in example["gold"]:
            gold[row, label, first, last] = 1
    return tokens, gold


def run(path: str, **kinds: Callable) -> None:
    job = json.loads(Path(path).read_text(encoding="utf-8"))
    turn = kinds[job["kind"]](job)
    for _ in sys.stdin:
        print(FIGURES + json.dumps(turn()), flush=True)

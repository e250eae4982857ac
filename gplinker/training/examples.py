"""Training examples: each window of each record, with its targets."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gplinker.core.config import ModelConfig
from gplinker.core.records import Place, Record
from gplinker.core.windows import Arrays, Window
from gplinker.inputs.featurizer import Featurizer
from gplinker.training.augmentation import Augmenter
from gplinker.training.joining import Joiner

# A window's targets. Arrays named `gold…` are padded with −1, and the last axis of a 2-D one has a fixed width.
MakeTargets = Callable[[Record, Window, ModelConfig], Arrays]
HIDE_RATE = 0.2  # of a term list's matches, so that the model also learns to do without them


@dataclass
class Examples:
    featurizer: Featurizer
    lengths: Sequence[int]  # in tokens
    batch: Callable[[list[int], int], list[Arrays]]  # the arrays of some examples, given their indices and the step
    source: Sequence[Any]  # the records or texts that they were made from, so that --resume can tell if it changed
    targets: Sequence[Arrays] = ()
    make_targets: MakeTargets | None = None  # with these two, other records can become examples in the same way
    augment: Augmenter | None = None


def make_examples(
    records: Sequence[Record],
    featurizer: Featurizer,
    make_targets: MakeTargets,
    augment: Augmenter | None = None,
    hide_rate: float = HIDE_RATE,
) -> Examples:
    """One example for each window of each record.

    Args:
        records: the training data.
        featurizer: cuts the windows, and makes the encoder's inputs.
        make_targets: gives the targets of a record that lie in one window.
        augment: varies the texts of each batch that have a window to themselves.
        hide_rate: with `--fusion terms`, the share of matches that are left out.
    """
    by_record = zip(records, featurizer.windows([record["text"] for record in records]), strict=True)
    rows = [(record, window, len(windows) == 1) for record, windows in by_record for window in windows]
    targets = [make_targets(record, window, featurizer.config) for record, window, _ in rows]
    lengths = [len(window.ids) for _, window, _ in rows]
    alone = {index: record for index, (record, _, is_whole) in enumerate(rows) if augment and is_whole}
    joiner = Joiner(alone, lengths, featurizer.config.max_length)

    def batch(indices: list[int], step: int) -> list[Arrays]:
        rng, inputs = random.Random(step), featurizer.arrays
        if featurizer.config.fusion == "terms":
            inputs = partial(inputs, hides=lambda: rng.random() < hide_rate)
        arrays = [inputs(rows[index][1]) | targets[index] for index in indices if index not in alone]
        varied = augment([index for index in indices if index in alone], joiner, step) if augment else []
        for record, windows in zip(varied, featurizer.windows([record["text"] for record in varied]), strict=True):
            arrays += [inputs(window) | make_targets(record, window, featurizer.config) for window in windows]
        return arrays

    return Examples(featurizer, lengths, batch, records, targets, make_targets, augment)


def target_indices(rows: Iterable[tuple[int, int, int]]) -> np.ndarray:
    """Target indices for one head: an int32 array [n, 3] of (label, start, end), without duplicates.

    Args:
        rows: a label's number, and the positions of two tokens in the window.

    Example:
        >>> target_indices([(1, 3, 4), (0, 1, 2), (1, 3, 4)]).tolist()
        [[0, 1, 2], [1, 3, 4]]
    """
    return np.array(sorted(set(rows)), np.int32).reshape(-1, 3)


def soft_targets(rows: Iterable[tuple[tuple[int, int, int], Any]]) -> tuple[np.ndarray, np.ndarray]:
    """Target indices [n, 3] and their soft labels [n], from pairs of an index and its label."""
    labels = dict(sorted(rows))  # of duplicates, the highest label stays
    return target_indices(labels), np.array(list(labels.values()), np.float32)


def pair_targets(spans: Iterable[Place], links: Sequence[tuple[int, Place, Place]]) -> Arrays:
    """The targets of a `SpanPairScorer`, from links as (label, source, target) and any further spans.

    Args:
        spans: each as the positions of its first and last token.
        links: a label's number, and two such spans.

    Example:
        >>> {name: rows.tolist() for name, rows in pair_targets([], [(2, (1, 1), (3, 4))]).items()}
        {'gold_mentions': [[0, 1, 1], [0, 3, 4]], 'gold_pairs': [[2, 1, 1, 3, 4]]}
    """
    places = {*spans, *(place for link in links for place in link[1:])}
    rows = sorted({(label, *source, *target) for label, source, target in links})
    return {
        "gold_mentions": target_indices((0, *place) for place in places),
        "gold_pairs": np.array(rows, np.int32).reshape(-1, 5),
    }

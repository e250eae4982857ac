"""Calibrates a model for int8 on the user's texts, and measures how far it then agrees with the unquantised one."""

import random
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from gplinker.core.records import Record
from gplinker.core.tasks import TASKS
from gplinker.inference.runtimes.compiled import OpenVinoRuntime, ov
from gplinker.inference.runtimes.int8 import calibrate, quantize
from gplinker.inputs.batches import budget_batches, pad
from gplinker.inputs.featurizer import Featurizer
from gplinker.metrics.scoring import score

CALIBRATION_TOKENS = 2000


class Quantized(NamedTuple):
    model: ov.Model
    ranges: list[np.ndarray]


def quantized(model: ov.Model, featurizer: Featurizer, texts: Sequence[str]) -> Quantized:
    """`model` in int8, calibrated on a sample of the texts."""
    windows = [group[0] for group in featurizer.windows(sample(featurizer, texts, CALIBRATION_TOKENS, seed=1)) if group]
    batches = budget_batches([len(window.ids) for window in windows], OpenVinoRuntime.batch_tokens)
    ranges = calibrate(model, (pad([featurizer.arrays(windows[index]) for index in batch]) for batch in batches))
    return Quantized(quantize(model, ranges), ranges)


def agreement(before: Sequence[Record], after: Sequence[Record], featurizer: Featurizer) -> tuple[float, int]:
    """The F1 of one model's entities, relations and arguments against another's, and how many that one has."""
    metrics, sections = score(before, after, featurizer.config), TASKS[featurizer.config.task].sections
    found = [metrics[section] for section in sections if section != "events" and section in metrics]
    correct, predicted, gold = (sum(counts[key] for counts in found) for key in ("correct", "predicted", "gold"))
    return 2 * correct / (predicted + gold) if predicted + gold else 1.0, gold


def sample(featurizer: Featurizer, texts: Sequence[str], tokens: int, seed: int = 0) -> list[str]:
    """Windows' worth of text in random order, with about `tokens` tokens in all, or all that there is."""
    rng = random.Random(seed)
    chosen = [text[: 10 * tokens] for text in rng.sample(list(texts), min(len(texts), tokens // 8))]
    windows = [window for group in featurizer.windows(_first(chosen, len, 20 * tokens)) for window in group]
    rng.shuffle(windows)
    return [
        window.text[window.start : window.end] for window in _first(windows, lambda window: len(window.ids), tokens)
    ]


def _first[Item](items: list[Item], size: Callable[[Item], int], total: int) -> list[Item]:
    """The first items, up to the one with which their sizes reach `total`."""
    return items[: bisect_left(list(accumulate(map(size, items))), total) + 1]

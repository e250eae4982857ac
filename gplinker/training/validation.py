"""Scores a network on dev data through the prediction pipeline, and chooses its threshold."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, cast

from gplinker.core.records import Record
from gplinker.core.tasks import TASKS
from gplinker.decoding.scores import logit_of
from gplinker.inference.extractor import Extractor
from gplinker.inference.runtimes.choosing import TensorFlowRuntime
from gplinker.inputs.featurizer import Featurizer
from gplinker.metrics.scoring import headline, score
from gplinker.models.network import Network

THRESHOLDS = [0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.15, 0.1, 0.05]
MIN_GOLD = 200  # with fewer items, a better threshold is mostly noise
NOISE = 0.4  # over the root of the number of items: about the standard error of a difference in F1
FLOOR_MARGIN = 5  # times the noise: a gain that shows the scores to be far from calibrated


def evaluator(
    network: Network, featurizer: Featurizer, dev: Sequence[Record], tune: bool
) -> Callable[[], dict[str, Any]]:
    """A function that decodes `dev` with the network's current weights, and gives what `validate` gives, or nothing."""
    extractor = live_extractor(network, featurizer)
    return lambda: validate(extractor(), dev, tune) if dev else {}


def live_extractor(network: Network, featurizer: Featurizer) -> Callable[[], Extractor]:
    """Gives an extractor that sees the network's newest weights. It is traced when it is first needed."""
    return cache(lambda: Extractor(featurizer, TensorFlowRuntime(network.traced())))


def validate(extractor: Extractor, dev: Sequence[Record], tune: bool, floored: bool = False) -> dict[str, Any]:
    """`f1` and `dev` are at the chosen `threshold`: the extractor's own, unless another is clearly better.

    `f1_at_half` is at 0.5, which was not chosen on this data. A difference below `noise` says little.

    Args:
        floored: whether the threshold is lowered no further than to about half the F1, which is the best one for
            calibrated scores (Lipton et al., 2014). It suits a model that will go on to learn `dev`: what it missed
            there raises its low scores on all new texts.
    """
    config = extractor.config
    gold = sum(len(cast(list, record.get(section, []))) for record in dev for section in TASKS[config.task].sections)
    rivals = THRESHOLDS if tune and gold >= MIN_GOLD else []
    thresholds = list(dict.fromkeys([extractor.threshold, *rivals, 0.5]))
    metrics = [score(dev, predicted, config) for predicted in extractor.sweep(dev, thresholds)]
    f1 = [headline(found, config.task) for found in metrics]
    noise = NOISE / math.sqrt(max(gold, MIN_GOLD))
    # A threshold must gain more, the further it lies from the model's own.
    gains = [
        found - noise * abs(logit_of(level) - logit_of(thresholds[0]))
        for found, level in zip(f1, thresholds, strict=True)
    ]
    best = gains.index(max(gains)) if rivals else 0
    if floored:
        half = min(thresholds, key=lambda level: abs(level - f1[best] / 2))
        raised = thresholds.index(max(thresholds[best], min(half, thresholds[0])))
        best = raised if f1[best] - f1[raised] < FLOOR_MARGIN * noise else best
    chosen = {"f1": f1[best], "threshold": thresholds[best], "dev": metrics[best]}
    return chosen | {"f1_at_half": f1[thresholds.index(0.5)], "noise": noise}


def labelling_threshold(extractor: Extractor, dev: Sequence[Record]) -> float:
    """For self-training: the extractor's threshold, lowered until it finds about as many items as `dev` has.

    Whatever a pseudo-label leaves out is learnt as a negative. Counts are also steadier than F1 on few texts.
    """
    config = extractor.config
    thresholds = sorted({min(level, extractor.threshold) for level in [1.0, *THRESHOLDS]}, reverse=True)
    for level, predicted in zip(thresholds, extractor.sweep(dev, thresholds), strict=True):
        sections = list(map(score(dev, predicted, config).get, TASKS[config.task].sections))
        found, gold = (sum(section[count] for section in sections if section) for count in ("predicted", "gold"))
        if found >= gold - math.sqrt(gold):
            return level
    return thresholds[-1]

"""The end of a run: its model is compiled, and gets int8 as its default if that agrees with it on the user's texts."""

from collections.abc import Sequence
from itertools import batched

from gplinker.core.errors import log
from gplinker.core.manifest import RANGES
from gplinker.core.records import Record
from gplinker.inference.extractor import Extractor
from gplinker.inference.folder import ModelFolder
from gplinker.inference.quantizing import agreement, quantized, sample
from gplinker.inference.runtimes.compiled import OpenVinoRuntime, convert, ov

MIN_WIDTH = 256  # a narrower encoder is no quicker in int8
MOST_CHECKED, ENOUGH_ITEMS = 10_000, 300  # tokens of each group of texts; and items, at which the check stops
MIN_ITEMS, MIN_AGREEMENT = 150, 0.97  # the items that flip lie at the threshold, so F1 moves far less than this


def compile_and_quantize(
    folder: ModelFolder, unseen: Sequence[str], seen: Sequence[str], always: bool = False
) -> ov.Model:
    """Writes the int8 ranges into a staged folder if they pass the check, and returns the model that it will run.

    Args:
        unseen, seen: texts that the model has not learnt from, which are checked first, and those that it has.
        always: whether to quantise whatever the check says.
    """
    model, featurizer = convert(folder.network()), folder.featurizer()
    (folder.path / RANGES).unlink(missing_ok=True)
    if folder.config.encoder["hidden_size"] < MIN_WIDTH and not always:
        return model
    int8 = quantized(model, featurizer, [*seen, *unseen])
    texts = [text for group in (unseen, seen) for text in sample(featurizer, group, MOST_CHECKED)]
    agreed, items = _check([Extractor(featurizer, OpenVinoRuntime(each)) for each in (model, int8.model)], texts)
    passes = always or (items >= MIN_ITEMS and agreed >= MIN_AGREEMENT)
    verdict = "int8 is its default" if passes else f"int8 would need {MIN_AGREEMENT:.0%} of {MIN_ITEMS} or more"
    log(f"In int8, the model agrees with itself on {agreed:.1%} of {items:,} items; {verdict}.")
    if passes:
        folder.save_ranges(int8.ranges)
    return int8.model if passes else model


def _check(models: Sequence[Extractor], texts: Sequence[str]) -> tuple[float, int]:
    """The two models' `agreement`, on as many of the first texts as it takes to find enough items."""
    before, after, found = list[Record](), list[Record](), (1.0, 0)
    for some in batched(texts, 32, strict=False):
        before += models[0].predict(some)
        after += models[1].predict(some)
        if (found := agreement(before, after, models[0].featurizer))[1] >= ENOUGH_ITEMS:
            break
    return found

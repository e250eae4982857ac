"""Finds the largest student that is as fast as the user asks, by timing candidates on this machine."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from gplinker.core.errors import UserError, log
from gplinker.inference.extractor import Extractor

Sizes = dict[str, Any]  # a `ModelConfig.encoder`

INT8_GAIN = 1.5  # a first guess, which also covers what does not shrink with the encoder
MARGIN, SLACK = 1.05, 1.2  # a candidate is taken if its speed-up lies between these multiples of the one asked for
ENOUGH_TRIES, MAX_TRIES = 3, 7
INNER_STEP = 64


def sized(teacher: Sizes, share: float, layers: int | None = None) -> Sizes:
    """An encoder with about `share` of the teacher's products with weights. Width shrinks a little more than depth.

    Example:
        >>> base = {"model": "bert", "hidden_size": 768, "num_attention_heads": 12, "intermediate_size": 3072}
        >>> student = sized(base | {"num_hidden_layers": 12}, 0.15)
        >>> student["num_hidden_layers"], student["num_attention_heads"], student["intermediate_size"]
        (5, 4, 1088)
    """
    depth, heads, inner = (teacher[name] for name in ("num_hidden_layers", "num_attention_heads", "intermediate_size"))
    if teacher["model"] == "albert":  # its layers share their weights, so only their number can change
        return teacher | {"num_hidden_layers": layers or min(max(int(depth * share), 1), depth)}
    layers = layers or min(max(round(1.1 * depth * share**0.5), math.ceil(depth * share)), depth)
    width, size = min(share * depth / layers, 1), teacher.get("attention_head_size") or teacher["hidden_size"] // heads
    kept = max(round(heads * width), 1)
    units = width * (2 * heads * size + inner) - 2 * kept * size  # a head has as many weights as 2 · size inner units
    units = min(max(int(units // INNER_STEP), 1) * INNER_STEP, inner)
    shape = {"num_hidden_layers": layers, "num_attention_heads": kept, "intermediate_size": units}
    return teacher | shape | {"attention_head_size": size}


def search(teacher: Sizes, wanted: float, layers: int | None, measure: Callable[[Sizes], float]) -> Sizes:
    """Sizes whose speed-up, by `measure`, is a little above the `wanted` one."""
    share, tried = min(INT8_GAIN / wanted, 1), list[tuple[float, Sizes]]()
    while len(tried) < MAX_TRIES and (sizes := sized(teacher, share, layers)) not in [sizes for _, sizes in tried]:
        tried.append((speedup := measure(sizes), sizes))
        log(f"A student of {describe(sizes)} would be {speedup:.1f} times as fast.")
        has_one = any(speedup >= wanted for speedup, _ in tried)
        if MARGIN <= speedup / wanted <= SLACK or (has_one and len(tried) >= ENOUGH_TRIES):
            break
        share = min(share * (speedup / wanted / math.sqrt(MARGIN * SLACK)) ** 1.15, 1)
    for least in (MARGIN * wanted, wanted):
        if fast := [found for found in tried if found[0] >= least]:
            return min(fast, key=lambda found: found[0])[1]
    best = max(speedup for speedup, _ in tried)
    raise UserError(f"--speedup is {wanted:g}, and the fastest student that was found is only {best:.1f} times as fast")


def products(sizes: Sizes) -> int:
    """The encoder's multiplications with weights, for one token."""
    heads, hidden = sizes["num_attention_heads"], sizes["hidden_size"]
    attention = heads * (sizes.get("attention_head_size") or hidden // heads)
    return sizes["num_hidden_layers"] * hidden * (4 * attention + 2 * sizes["intermediate_size"])


def describe(sizes: Sizes) -> str:
    return "{num_hidden_layers} layers, {num_attention_heads} heads and {intermediate_size} inner units".format(**sizes)


def speedup_of(student: Extractor, teacher: Extractor, texts: Sequence[str]) -> float:
    """From texts to records. The two take turns, and each counts with its best time."""
    best = [math.inf, math.inf]
    for _ in range(3):
        for index, model in enumerate([student, teacher]):
            start = time.perf_counter()
            model.predict(texts)
            best[index] = min(best[index], time.perf_counter() - start)
    return best[1] / best[0]

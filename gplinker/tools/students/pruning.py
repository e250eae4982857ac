"""Cuts a student out of its teacher: fewer layers, and in each fewer attention heads and inner units.

Heads and units are ranked by their first-order effect on the loss (Michel et al., 2019). Then, from the lowest layer
up, each output projection is fitted by least squares, so that it makes up for all that was cut below it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import batched
from typing import Any

import numpy as np

from gplinker.backend import keras, tf
from gplinker.core.windows import Arrays
from gplinker.inputs.batches import pad
from gplinker.layers.packing import is_real, packing
from gplinker.models.encoder import AGGREGATOR
from gplinker.models.network import Network
from gplinker.training.stepper import Loss

RIDGE = 0.02  # towards the teacher's own weights, relative to the inputs' mean variance
RANKING_SHARE = 3  # one example in so many ranks the heads and units
_NUMBER = re.compile(r"(?<=^Transformer-)\d+")
_BLOCK = re.compile(r"Transformer-\d+-(MultiHeadSelfAttention|FeedForward)")


class Pruner:
    """Studies the teacher once, and can then make students of any size.

    Args:
        teacher: its network.
        loss, examples: the task's loss, and some thousand tokens of examples with their targets.
    """

    def __init__(self, teacher: Network, loss: Loss, examples: Sequence[Arrays]) -> None:
        self._teacher, self._layers = teacher, {layer.name: layer for layer in teacher.encoder.model.layers}
        self._batch = _tensors(examples)
        self._importance = self._rank(loss, sorted(examples[::RANKING_SHARE], key=lambda arrays: len(arrays["tokens"])))
        self._sums: dict[str, np.ndarray] = {}  # what enters the layer norm after each block

        def record(name: str, call: Callable, inputs: Any) -> tf.Tensor:
            self._sums[name] = (total := call(inputs)).numpy()[0]
            return total

        self._encode(teacher, {self._layers[f"{name}-Add"]: partial(record, name) for name in self._importance})

    def fill(self, student: Network) -> None:
        """Sets all weights of a network that differs from the teacher only in its size."""
        depth, kept = self._teacher.encoder.num_hidden_layers, student.encoder.num_hidden_layers
        first = kept_layers(depth, kept)
        last = [*(number - 1 for number in first[1:]), depth - 1]  # each layer stands for the teacher's first to last
        hooks: dict[keras.layers.Layer, Callable] = {}
        for layer in student.encoder.model.layers:
            source, target = _renumbered(layer.name, first), _renumbered(layer.name, last)
            if source in self._importance:
                self._cut(source, layer)
                hooks[layer] = partial(_refit, layer, self._sums[target if "FeedForward" in source else source])
            elif layer.weights and not layer.name.startswith(AGGREGATOR):  # a new aggregator changes nothing
                layer.set_weights(self._layers[target if "FeedForward" in source else source].get_weights())
        for name, head in student.heads.items():
            head.set_weights(self._teacher.heads[name].get_weights())
        self._encode(student, hooks)

    def _rank(self, loss: Loss, examples: Sequence[Arrays]) -> dict[str, np.ndarray]:
        """For each block but ALBERT's shared ones, how much the loss would change without each head or unit."""
        kernels = {name: layer.o_dense.kernel for name, layer in self._layers.items() if _BLOCK.fullmatch(name)}
        importance: dict[str, Any] = defaultdict(float)
        for batch in batched(examples, 8, strict=False) if kernels else ():
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(kernels)
                total = tf.reduce_sum(loss(self._teacher, _tensors(batch)))
            for name, gradient in tape.gradient(total, kernels).items():
                effect = tf.reduce_sum(gradient * kernels[name], axis=1).numpy()
                importance[name] += np.abs(effect.reshape(getattr(self._layers[name], "heads", len(effect)), -1).sum(1))
        return dict(importance)

    def _cut(self, name: str, layer: keras.layers.Layer) -> None:
        """Copies a block's most important heads or units."""
        source, importance = self._layers[name], self._importance[name]
        chosen = np.sort(np.argsort(-importance, kind="stable")[: getattr(layer, "heads", None) or layer.units])
        for old, new in zip(source.weights, layer.weights, strict=True):
            value = old.numpy()
            if (axis := 0 if old is source.o_dense.kernel else -1) == 0 or old is not source.o_dense.bias:
                value = np.concatenate([*map(np.split(value, len(importance), axis).__getitem__, chosen)], axis)
            new.assign(value)

    def _encode(self, network: Network, hooks: dict[keras.layers.Layer, Callable]) -> None:
        with ExitStack() as stack, packing(is_real(self._batch["tokens"])):
            for layer, hook in hooks.items():
                stack.enter_context(_wrapped(layer, hook))
            network.encode(self._batch)


def kept_layers(depth: int, count: int) -> list[int]:
    """The teacher's layers that a student starts from. They lean low, since the top ones are the easiest to spare.

    Example:
        >>> kept_layers(12, 4), kept_layers(12, 6)
        ([0, 2, 4, 6], [0, 1, 3, 4, 6, 7])
    """
    return [number * ((depth + count) // 2) // count for number in range(count)]


def _renumbered(name: str, numbers: Sequence[int]) -> str:
    return _NUMBER.sub(lambda found: str(numbers[int(found[0])]), name)


def _refit(block: keras.layers.Layer, wanted: np.ndarray, call: Callable, inputs: Any, **options: Any) -> tf.Tensor:
    """Runs a block, after fitting its output projection so that its input plus its output comes closest to `wanted`."""
    dense, residual = block.o_dense, tf.nest.flatten(inputs)[0].numpy()[0]

    def fit(project: Callable, inner: tf.Tensor) -> tf.Tensor:
        x, error = inner.numpy()[0], wanted.astype(np.float32) - residual - project(inner).numpy()[0]
        mean, mean_error = (values.mean(0) * dense.use_bias for values in (x, error))
        gram = (x - mean).T @ (x - mean)
        gram += (RIDGE * gram.diagonal().mean() + 1e-6) * np.eye(len(gram), dtype=gram.dtype)
        dense.kernel.assign_add(change := np.linalg.solve(gram, (x - mean).T @ (error - mean_error)))
        if dense.use_bias:
            dense.bias.assign_add(mean_error - mean @ change)
        return project(inner)

    with _wrapped(dense, fit):
        return call(inputs, **options)


@contextmanager
def _wrapped(layer: keras.layers.Layer, hook: Callable) -> Iterator[None]:
    """Inside, calling the layer calls `hook` with the layer's own `call` and its arguments."""
    vars(layer)["call"] = partial(hook, layer.call)
    try:
        yield
    finally:
        del vars(layer)["call"]


def _tensors(examples: Sequence[Arrays]) -> dict[str, tf.Tensor]:
    return {name: tf.constant(array) for name, array in pad(examples).items()}

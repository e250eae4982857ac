"""One optimiser step, over every device: gradients, their accumulation, Adam, and the average of the weights."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from gplinker.backend import keras, tf
from gplinker.core.windows import Arrays
from gplinker.inputs.batches import pad
from gplinker.layers.fast import training_with
from gplinker.models.encoder import AGGREGATOR, MATCHES
from gplinker.models.heads import HEAD_PREFIX
from gplinker.models.network import Network, Tensors
from gplinker.training.settings import TrainingSettings

Loss = Callable[[Network, Tensors], tf.Tensor]  # a batch to the loss of each of its examples
_SHAPE_STEP = 32  # with XLA, lengths are multiples of this
_WIDE_CLASSIFIERS = f"{HEAD_PREFIX}pairs/links/", f"{HEAD_PREFIX}graph/roles/"  # they need smaller steps than a pointer


class _Adam(keras.optimizers.legacy.Adam):
    """Adam as one fused kernel for each weight. Its rate is the schedule's share, times that weight's peak rate."""

    def __init__(self, options: TrainingSettings) -> None:
        super().__init__(learning_rate=1.0, global_clipnorm=options.clip or None)
        self._options = options

    def _resource_apply_dense(self, grad: tf.Tensor, var: tf.Variable, apply_state: Any = None) -> Any:
        peak = _peak_rate(var.name, self._options)
        key = var.device, var.dtype.base_dtype
        state = apply_state.get(key) or self._fallback_apply_state(*key)
        return super()._resource_apply_dense(grad, var, {key: state | {"lr_t": state["lr_t"] * peak}})


def _peak_rate(weight: str, options: TrainingSettings) -> float:
    """Aggregators are new, like heads, but pretrained layers read their output: their rate lies between the two."""
    if weight.startswith(AGGREGATOR):
        return (options.learning_rate * options.head_rate) ** 0.5
    if weight.startswith(_WIDE_CLASSIFIERS) and not options.is_original:
        return options.head_rate / 3
    return options.head_rate if weight.startswith((HEAD_PREFIX, MATCHES)) else options.learning_rate


def _is_frozen(weight: tf.Variable, options: TrainingSettings) -> bool:
    if numbered := re.match(r"Transformer-(\d+)-", weight.name):
        return int(numbered[1]) < (options.freeze or 0)
    return bool(options.freeze or options.freezes_embeddings) and weight.name.startswith("Embedding-")


class Stepper:
    """Make it inside the strategy's scope. `sample` is any example, and fixes the arrays' names and ranks."""

    def __init__(self, network: Network, loss: Loss, sample: Arrays, options: TrainingSettings) -> None:
        self.strategy, self._loss, self._options = tf.distribute.get_strategy(), partial(loss, network), options
        self.weights = [w for w in network.model.trainable_weights if not _is_frozen(w, options)]
        self._adam = self._optimizer = _Adam(options)
        self._adam._create_all_weights(self.weights)
        self._scales_loss = options.precision == "float16"
        if self._scales_loss:
            self._optimizer = keras.mixed_precision.LossScaleOptimizer(self._adam)
        self._averages = [tf.Variable(weight, trainable=False) for weight in self.weights] if options.ema else []
        self.state = tf.train.Checkpoint(weights=network.model.weights, optimizer=self._optimizer, ema=self._averages)

        def spec(array: np.ndarray) -> tf.TensorSpec:
            width = array.shape[-1:] if array.ndim == 2 and array.dtype != bool else ()
            return tf.TensorSpec([None] * (1 + array.ndim - len(width)) + list(width), array.dtype)

        shard = {name: spec(array) for name, array in sample.items()} | {"weight": tf.TensorSpec([None])}
        signature = [[shard | {"seed": tf.TensorSpec([2], tf.int64)}] * self.strategy.num_replicas_in_sync]
        self._replica_gradients = (
            tf.function(self._differentiate, autograph=False, jit_compile=True) if options.xla else self._differentiate
        )
        self._gradients = tf.function(self._on_replicas, input_signature=signature, autograph=False)
        self._add = tf.function(lambda a, b: self.strategy.run(_add, (a, b)), autograph=False)
        self._apply = tf.function(lambda *values: self.strategy.run(self._update, values), autograph=False)
        self._sum = tf.function(self._sum_over_replicas, autograph=False)

    def gradients(self, examples: Sequence[Arrays], step: int) -> tuple[Any, Any]:
        """Each replica's part of the examples' mean loss, and of its gradients."""
        replicas, total = self.strategy.num_replicas_in_sync, None
        for first in range(0, len(examples), self._options.batch_size):
            batch = examples[first : first + self._options.batch_size]
            shards = []
            for replica in range(replicas):
                own = list(batch[replica::replicas])
                # A shard is filled with copies of weight 0: to one row, or under XLA to a fixed number of rows.
                rows = -(-self._options.batch_size // replicas) if self._options.xla else max(len(own), 1)
                shard = pad(own + [batch[0]] * (rows - len(own)), _SHAPE_STEP if self._options.xla else 1)
                shard["weight"] = ((np.arange(rows) < len(own)) / len(examples)).astype(np.float32)
                shard["seed"] = np.array(
                    [self._options.seed << 32 | step, (first * replicas + replica) << 16], np.int64
                )
                shards.append(shard)
            part = self._gradients(shards)
            total = part if total is None else self._add(total, part)
        assert total is not None
        return total

    def step(self, examples: Sequence[Arrays], step: int, rate: float) -> float:
        """Trains on the examples at `rate` times the peak learning rates, and returns their mean loss."""
        loss, gradients = self.gradients(examples, step)
        mean = float(self._sum(loss))
        if np.isfinite(mean):
            self._adam.learning_rate = rate
            # This share makes the average exact from the first step: the start has no weight in it.
            share = (1 - self._options.ema) / (1 - self._options.ema ** (step + 1))
            self._apply(gradients, tf.constant(share, tf.float32))
        return mean

    def any_worker(self, flag: bool) -> bool:
        """Whether any process raises the flag. All of them must ask together."""
        return float(self._sum(tf.constant(float(flag)))) > 0 if self.strategy.cluster_resolver else flag

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Inside, the network holds the moving average of its weights, if one is kept."""
        swapped = list(zip(self.weights, self._averages, strict=False))
        own = [weight.numpy() for weight, _ in swapped]
        for weight, average in swapped:
            weight.assign(average)
        yield
        for (weight, _), value in zip(swapped, own, strict=True):
            weight.assign(value)

    def _on_replicas(self, shards: list[Tensors]) -> Any:
        own = self.strategy.experimental_distribute_values_from_function(lambda at: shards[at.replica_id_in_sync_group])
        # Given a compiled function itself, the strategy would compile all replicas as one program, on one device.
        return self.strategy.run(lambda shard: self._replica_gradients(shard), (own,))

    def _differentiate(self, shard: Tensors) -> tuple[tf.Tensor, list[tf.Tensor]]:
        with tf.GradientTape(watch_accessed_variables=False) as tape, training_with(shard["seed"]):
            tape.watch(self.weights)
            loss = tf.reduce_sum(self._loss(shard) * shard["weight"])
            target = self._optimizer.get_scaled_loss(loss) if self._scales_loss else loss
        found = tape.gradient(target, self.weights)
        gradients = [
            tf.zeros(weight.shape) if gradient is None else tf.convert_to_tensor(gradient)
            for gradient, weight in zip(found, self.weights, strict=True)
        ]
        return loss, self._optimizer.get_unscaled_gradients(gradients) if self._scales_loss else gradients

    def _sum_over_replicas(self, value: Any) -> tf.Tensor:
        return self.strategy.reduce("SUM", self.strategy.run(tf.identity, (value,)), axis=None)

    def _update(self, gradients: list[tf.Tensor], share: tf.Tensor) -> None:
        self._optimizer.apply_gradients(zip(gradients, self.weights, strict=True))  # sums them over replicas

        def move(average: tf.Variable, weight: tf.Tensor, share: tf.Tensor) -> None:
            average.assign_add((weight - average) * share)

        def move_all(strategy: tf.distribute.Strategy, share: tf.Tensor) -> None:
            for average, weight in zip(self._averages, self.weights, strict=False):
                strategy.extended.update(average, move, args=(weight, share))

        tf.distribute.get_replica_context().merge_call(move_all, (share,))


def _add(first: Any, second: Any) -> Any:
    return tf.nest.map_structure(tf.add, first, second)

"""The one training loop. Every task, pretraining and distilling run on it."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any

import numpy as np
from tqdm import tqdm

from gplinker.core.errors import UserError, log
from gplinker.core.windows import Arrays
from gplinker.inputs.batches import training_batches
from gplinker.training.examples import Examples
from gplinker.training.run_folder import Progress, RunFolder
from gplinker.training.settings import TrainingSettings
from gplinker.training.stepper import Stepper

WARM_UP = 0.06
LOG_EVERY = 20  # steps
SHORT_EPOCH = 1.0  # minutes; BERT-base's checkpoint is nearly 1 GB, too much to write every few steps


@dataclass(frozen=True)
class Stage:
    """Some epochs on one set of examples, with a learning-rate schedule of their own."""

    examples: Callable[[], Examples]  # called as the stage begins, so they may depend on the weights of that moment
    size: int  # how many there will be
    epochs: int
    rate: float = 1.0  # its share of the peak learning rates
    name: str = "the training data"


@dataclass
class EpochEnd:
    number: int  # from 1
    is_last: bool
    progress: Progress
    is_annealed: bool = False  # the learning rate decays, so a later epoch is likelier to be the better one
    scores: dict[str, Any] = field(default_factory=dict)

    def is_best(self, scores: dict[str, Any]) -> bool:
        """Whether to keep this epoch: the latest that no other beats on dev `scores` by more than their noise.

        With no scores, it is the last.
        """
        self.scores, best = scores, self.progress.best
        if not scores:
            return self.is_last
        log(f"Epoch {self.number}: dev F1 {scores['f1']:.2%} at threshold {scores['threshold']}")
        if scores["f1"] > best:
            self.progress.best, self.progress.best_epoch = scores["f1"], self.number
        return scores["f1"] >= best - self.is_annealed * scores.get("noise", 0)


def rate_at(step: int, total: int, schedule: str) -> float:
    """The share of the peak learning rate."""
    warm_up = max(1, round(WARM_UP * total))
    return 1.0 if schedule == "constant" else min((step + 1) / warm_up, (total - step) / (total - warm_up + 1))


def fit(
    stepper: Stepper, stages: Sequence[Stage], settings: TrainingSettings, folder: RunFolder, patience: int
) -> Iterator[EpochEnd]:
    """Trains, and on the chief yields after each epoch, while the network holds the weights to be judged.

    Order, dropout and rate follow from the seed and the step alone, so a resumed run equals an unbroken one.
    """
    epochs = sum(stage.epochs for stage in stages)
    total = sum(settings.steps_per_epoch(stage.size) * stage.epochs for stage in stages)
    with (
        folder.running(stepper.state) as progress,
        _deferred_signals() as interrupted,
        tqdm(
            total=total, initial=progress.step, unit="step", smoothing=0.02, mininterval=2, disable=not folder.chief
        ) as bar,
    ):
        saved_at, stretch = time.monotonic(), _Stretch()
        for epoch, epoch_over, rate, batch in _steps(stepper, stages, settings, progress.step):
            loss = stepper.step(batch, progress.step, rate)
            if not math.isfinite(loss):
                raise UserError(
                    f"the loss became {loss} at step {progress.step + 1}. The usual causes are too high a learning "
                    f"rate (now {settings.learning_rate:g}, heads {settings.head_rate:g}) and float16; "
                    "lower the rate, or try --clip 1 or --precision float32"
                )
            progress.step += 1
            stretch.add(loss, len(batch))
            bar.set_postfix(epoch=f"{epoch}/{epochs}", loss=f"{loss:.3f}", refresh=False)
            bar.update()
            done = progress.step == total
            if epoch_over or progress.step % LOG_EVERY == 0:
                line = {"step": progress.step, "epoch": epoch} | stretch.summary()
                if epoch_over and folder.chief:
                    bar.clear()
                    with stepper.averaged():
                        yield (end := EpochEnd(epoch, done, progress, settings.schedule == "linear"))
                    line |= end.scores
                folder.log(line)
                folder.draw()
                stretch = _Stretch()
            # Patience only starts to run once the model has found something.
            if done or (epoch_over and stepper.any_worker(progress.best > 0 < patience <= epoch - progress.best_epoch)):
                break
            stop = stepper.any_worker(interrupted.is_set())
            minutes = (time.monotonic() - saved_at) / 60
            is_due = minutes >= settings.checkpoint_minutes or (epoch_over and (epoch == 1 or minutes >= SHORT_EPOCH))
            if stop or is_due:
                folder.checkpoint(stepper.state, progress)
                saved_at = time.monotonic()
            if stop:
                raise KeyboardInterrupt(f"stopped at step {progress.step}, which is saved; --resume goes on from there")
    if progress.step < total:
        log(f"Stopped early: dev F1 has not risen since epoch {progress.best_epoch}.")


def _steps(
    stepper: Stepper, stages: Sequence[Stage], settings: TrainingSettings, done: int
) -> Iterator[tuple[int, bool, float, list[Arrays]]]:
    """Each step's epoch from 1, whether it ends that epoch, its rate and its batch; without the first `done` steps.

    The next batch is built while a step runs, so that a GPU does not wait for it.
    """
    first_step = first_epoch = 0
    for stage in stages:
        per_epoch = settings.steps_per_epoch(stage.size)
        if (steps := per_epoch * stage.epochs) > (skipped := max(done - first_step, 0)):
            with stepper.averaged():
                examples = stage.examples()
            order = _order(examples.lengths, range(first_epoch, first_epoch + stage.epochs), settings)
            with ThreadPoolExecutor(1) as builder:
                batches = builder.map(
                    examples.batch, islice(order, skipped, None), count(first_step + skipped), buffersize=1
                )
                for step, batch in enumerate(batches, skipped):
                    epoch, rate = first_epoch + step // per_epoch + 1, rate_at(step, steps, settings.schedule)
                    yield epoch, (step + 1) % per_epoch == 0, stage.rate * rate, batch
        first_step, first_epoch = first_step + steps, first_epoch + stage.epochs


def _order(lengths: Sequence[int], epochs: range, settings: TrainingSettings) -> Iterator[list[int]]:
    """The indices of each step's examples."""
    for epoch in epochs:
        rng, size = np.random.default_rng([settings.seed, epoch]), settings.batch_size * settings.accumulate
        yield from (batch.tolist() for batch in training_batches(np.array(lengths), size, rng, settings.by_length))


class _Stretch:
    """The steps since the last line of the log."""

    def __init__(self) -> None:
        self._start, self._examples, self._loss = time.monotonic(), 0, 0.0

    def add(self, loss: float, examples: int) -> None:
        self._examples += examples
        self._loss += loss * examples

    def summary(self) -> dict[str, float]:
        seconds = time.monotonic() - self._start
        return {"loss": self._loss / self._examples, "examples": self._examples, "seconds": round(seconds, 3)}


@contextmanager
def _deferred_signals() -> Iterator[threading.Event]:
    """Ctrl-C and SIGTERM set the event, so that the step can finish and be saved."""
    event = threading.Event()
    numbers = [signal.SIGINT, signal.SIGTERM] if threading.current_thread() is threading.main_thread() else []
    previous = {number: signal.signal(number, lambda *_: event.set()) for number in numbers}
    try:
        yield event
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)

"""One training run: its devices, its folder, and the model that it saves there."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from gplinker.backend import keras
from gplinker.backend.devices import check_gpus, is_chief, strategy_for
from gplinker.backend.precision import best_precision
from gplinker.core.errors import UserError, log
from gplinker.core.records import Record
from gplinker.core.tasks import TASKS
from gplinker.data.options import ReadingOptions
from gplinker.inference.extractor import Extractor
from gplinker.inference.folder import ModelFolder, write_model
from gplinker.inference.runtimes.cache import compiled_model
from gplinker.metrics.scoring import format_table
from gplinker.models.network import Network
from gplinker.models.pretrained import Pretrained
from gplinker.training.corpus import load_texts
from gplinker.training.examples import Examples
from gplinker.training.finishing import compile_and_quantize
from gplinker.training.loop import EpochEnd, Stage, fit
from gplinker.training.run_folder import RunFolder
from gplinker.training.settings import TaskSettings, TrainingSettings
from gplinker.training.stages import Stages
from gplinker.training.stepper import Loss, Stepper
from gplinker.training.validation import live_extractor

# Files count by their content, so they may move. The others do not change the weights. All may differ on --resume.
_FILES = {"train", "dev", "unlabelled", "schema_file", "encoder", "knowledge", "entity_vectors", "patterns", "out"}
_FREE = {
    *_FILES,
    *ReadingOptions.model_fields,
    "resume",
    "overwrite",
    "checkpoint_minutes",
    "patience",
    "devices",
    "xla",
}


class Run:
    """Make it before any data is read, so that a taken `--out` is refused at once.

    Args:
        always_int8: whether the model predicts in int8 even if there are too few texts to check that.

    Attributes:
        strategy: the tf.distribute strategy over the devices that the settings and TF_CONFIG name.
        precision: the number format for the encoder, never "auto".
    """

    def __init__(self, settings: TrainingSettings, always_int8: bool = False) -> None:
        self.strategy = strategy_for(settings.devices)
        self.folder = RunFolder(settings, is_chief(self.strategy))
        self.precision = best_precision() if settings.precision == "auto" else settings.precision
        self._seed, self._always_int8, self._compiled = settings.seed, always_int8, None
        check_gpus()

    @contextmanager
    def scope(self) -> Iterator[None]:
        """The strategy's scope, seeded. Build the network inside it."""
        keras.utils.set_random_seed(self._seed)
        with self.strategy.scope():
            yield

    def epochs(
        self,
        network: Network,
        loss: Loss,
        examples: Examples,
        settings: TrainingSettings,
        pretrained: Pretrained,
        dev: Sequence[Record] = (),
    ) -> Iterator[EpochEnd]:
        """Trains the network, and yields after each epoch. Under --resume, a run that has finished yields nothing.

        A task's run has the stages of `training.stages`: it also learns from raw text, and scores itself without `dev`.

        Args:
            loss: maps a padded batch to the loss of each of its examples [batch].
            pretrained, dev: with the examples and the settings, these tell --resume whether it is the same run.
        """
        if not examples.lengths:
            raise UserError("the training data holds no text")
        self._network, self._featurizer, self._origin = network, examples.featurizer, pretrained.origin
        sizes, self._plan = network.config.encoder, None
        frozen = sizes["num_hidden_layers"] // 3 if settings.freeze is None else settings.freeze
        settings = settings.model_copy(
            update={"freeze": frozen, "learning_rate": settings.rate_for(sizes["hidden_size"])}
        )
        stages = [Stage(lambda: examples, len(examples.lengths), settings.epochs_for(len(examples.lengths)))]
        unseen = [record["text"] for record in dev]
        if isinstance(settings, TaskSettings) and examples.make_targets:
            is_new = not (pretrained.ours and pretrained.ours.task in TASKS)
            raw, extractor = load_texts(settings.unlabelled, settings), live_extractor(network, examples.featurizer)
            self._plan = Stages(examples, raw, dev, is_new, settings, extractor, self.folder)
            stages, unseen = self._plan.plan(), unseen + self._plan.raw
        settings = settings.model_copy(update={"epochs": sum(stage.epochs for stage in stages)})
        files = [Path(source).name for source in settings.train if isinstance(source, str)]
        self._trained_on = {"files": files, "texts": len(examples.source)}
        if self.folder.is_done(_identity(settings, examples, pretrained, [dev, unseen])):
            log(f"{settings.out} already holds this run, finished.")
            return
        if not getattr(settings, "tune_threshold", True):
            network.config.threshold = 0.5
        if network.config.task in TASKS:
            self.folder.finishing = partial(self._compile, unseen, [record["text"] for record in examples.source])
        with self.strategy.scope():
            computing = settings.model_copy(update={"precision": self.precision})
            stepper = Stepper(network, loss, examples.batch([0], 0)[0], computing)
        devices = self.strategy.num_replicas_in_sync
        plan = ", then ".join(f"{stage.epochs} epoch(s) on {stage.name}" for stage in stages)
        log(f"Training in {self.precision} on {devices} device(s): {plan}.")
        yield from fit(stepper, stages, settings, self.folder, getattr(settings, "patience", 0) * (len(stages) == 1))

    def save(self, epoch: EpochEnd) -> None:
        """Saves model.h5, config.json and the vocabulary. They take the place of an old model when the run ends."""
        config, scores = self._network.config, epoch.scores or (self._plan.held_out_scores() if self._plan else {})
        config.threshold = scores.get("threshold", config.threshold)
        config.training = self.folder.identity | scores | {"epoch": epoch.number, "trained_in": self.precision}
        config.training |= {"version": version("gplinker"), "trained_on": self._trained_on} | self._origin
        self.folder.keep(lambda path: write_model(path, self._network.save, self._featurizer))

    def finish(self, sample: Sequence[Record]) -> Extractor | None:
        """Loads the saved model and reports on it. `sample` is training data. Workers but the chief get None."""
        if not self.folder.chief:
            return None
        if self._compiled is not None:
            compiled_model(folder := ModelFolder.open(self.folder.path), bool(folder.ranges), self._compiled)
        extractor = Extractor.load(self.folder.path)
        made = extractor.config.training
        if "held_out" in made:
            log(
                f"On {made['held_out']} training texts, before it learnt from them too, the model scored as below at "
                f"threshold {made['threshold']}. So few texts give a rough figure.\n" + format_table(made["dev"])
            )
        elif "dev" in made:
            log(
                f"Kept epoch {made['epoch']}. On dev, at threshold {made['threshold']}, measured with TensorFlow in "
                f"{made['trained_in']} (`gplinker evaluate` runs the compiled model, which rounds differently):\n"
                + format_table(made["dev"])
            )
        if not made.get("f1") and not any(
            record["entities"] or record["relations"] or record["events"] for record in extractor.predict(sample[:64])
        ):
            log(
                f"The model predicts nothing, even on its training data: {made['epochs']} epoch(s) were too few for "
                "its scores to pass the threshold. Train for more --epochs, with a smaller --batch-size or a higher "
                "--learning-rate, and check that the encoder fits the language."
            )
        log(f"Saved in {self.folder.path}.")
        return extractor

    def _compile(self, unseen: Sequence[str], seen: Sequence[str], kept: ModelFolder) -> None:
        log("Compiling the model for the CPU.")
        self._compiled = compile_and_quantize(kept, unseen, seen, self._always_int8)


def _identity(
    settings: TrainingSettings, examples: Examples, pretrained: Pretrained, other_data: Any
) -> dict[str, Any]:
    """All that decides the weights and the decoding: the settings, and digests of the encoder and of the data."""
    featurizer = examples.featurizer
    content = [
        examples.source,
        other_data,
        featurizer.config.task,
        [head.labels for head in featurizer.config.heads],
    ]
    digest = hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode())
    for name in ("knowledge", "entity_vectors"):
        if path := getattr(settings, name, None):
            digest.update(path.read_bytes())
    values = settings.model_dump(mode="json", exclude=_FREE) | {"head_learning_rate": settings.head_rate}
    return {"data": digest.hexdigest(), "encoder": pretrained.digest(), "sizes": featurizer.config.encoder, **values}

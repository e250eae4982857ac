"""Every setting of `train`, once: for the flags, for `train(...)` and for config.json. No TensorFlow here."""

import math
from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from gplinker.core.errors import UserError
from gplinker.core.heads import POINTERS
from gplinker.core.settings import Settings, UserPath, flag
from gplinker.data.options import ReadingOptions
from gplinker.inputs.windows import MIN_LENGTH

DEFAULT_ENCODER = "google-bert/bert-base-chinese"
MAX_LENGTH = 4096
MAX_EPOCHS = 20
BASE_WIDTH = 768  # BERT-base's

# What all the original scripts have in common: float32, one constant rate, shuffled batches, a threshold of 0.
_ORIGINAL = {
    "precision": "float32",
    "schedule": "constant",
    "by_length": False,
    "learning_rate": 2e-5,
    "prior_bias": False,
    "freeze": 0,
    "patience": 0,
    "tune_threshold": False,
}


def _sources(data: Any) -> tuple[str | list[Any], ...]:
    """A file, several files or an iterable of records, as a tuple of file names and lists of records."""
    if isinstance(data, str | PathLike):
        return (fspath(data),)
    if isinstance(data, Mapping | bytes) or hasattr(data, "columns") or not isinstance(data, Iterable):
        raise UserError(f"data must be a file, a list of files or a list of records, but is a {type(data).__name__}")
    items = list(data)
    return tuple(map(fspath, items)) if items and all(isinstance(item, str | PathLike) for item in items) else (items,)


Data = Annotated[Any, AfterValidator(_sources), Field(json_schema_extra={"action": "append", "metavar": "FILE"})]
EncoderName = Annotated[str, BeforeValidator(lambda name: fspath(name) if isinstance(name, PathLike) else name)]
Labels = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda labels: [labels] if isinstance(labels, str) else labels),
    Field(json_schema_extra={"action": "extend", "nargs": "+", "metavar": "LABEL"}),
]


class Essentials(Settings):
    """The essentials."""

    train: Data
    """the training data; may be repeated"""
    out: UserPath = Field(json_schema_extra={"action": "store"})
    """the model folder to write"""
    epochs: PositiveInt | None = None
    """by default 1 to 20, more for less data"""


class RawText(Settings):
    """Raw text."""

    unlabelled: Data = ()
    """texts with no labels, which the model labels and then learns from; may be repeated"""


class Validation(Settings):
    """Labels and dev data."""

    dev: Data = ()
    """data on which the best epoch and the threshold are chosen; may be repeated"""
    schema_file: UserPath | None = Field(None, alias="schema")
    """one label a line, or a DuIE or DuEE schema; by default the data's labels"""
    empty_texts: Literal["keep", "drop"] | None = None
    """whether texts with no annotation are negative examples, or were never labelled; asked for if many are empty"""
    patience: NonNegativeInt = 5
    """stop after this many epochs with no gain on dev; 0 for never"""
    tune_threshold: bool = True
    """fit the threshold to the task and to dev; else it is 0.5"""


class Encoder(Settings):
    """The encoder."""

    encoder: EncoderName = DEFAULT_ENCODER
    """a Hugging Face NAME or NAME@REVISION, a checkpoint folder, or one of our models to go on from; unless set, data
    that is not Chinese gets an English or a multilingual encoder"""
    architecture: str | None = None
    """of a checkpoint that does not show it, such as roformer"""


class Heads(Settings):
    """The heads."""

    recipe: Literal["default", "original"] = "default"
    """original: the model, decoding and settings of the bert4keras scripts"""
    head: Literal[POINTERS] | None = None  # type: ignore[valid-type]
    """the kind of head; by default the task script's, which is efficient"""
    rope: bool = True
    """rotary positions in the span head"""
    prior_bias: bool = True
    """start an efficient head at each label's frequency"""


class Optimisation(Settings):
    """Optimisation."""

    batch_size: PositiveInt = 16
    """windows in a batch, over all devices"""
    max_length: Annotated[int, Field(ge=MIN_LENGTH, le=MAX_LENGTH)] | None = None
    """tokens in a window; by default fitted to the data"""
    learning_rate: NonNegativeFloat = 1e-4
    """the encoder's peak rate; unless set, higher for an encoder that is narrower than BERT-base"""
    head_learning_rate: NonNegativeFloat = 3e-3
    """the heads' peak rate; unless set, never below the encoder's"""
    schedule: Literal["linear", "constant"] = "linear"
    """linear: 6% warm-up, then decay to 0"""
    freeze: NonNegativeInt | None = None
    """lower layers left as they are, with the embeddings; by default a third"""
    accumulate: PositiveInt = 1
    """batches in one optimiser step"""
    clip: NonNegativeFloat = 0.0
    """the largest gradient norm; by default none"""
    ema: float = Field(0.0, ge=0, lt=1)
    """the decay of a moving average of the weights; by default none is kept"""
    dropout: Annotated[float, Field(ge=0, le=0.9)] | None = None
    """by default the encoder's own rate, but none in a run of under 8 epochs, or under 6 for entities"""
    by_length: bool = True
    """put windows of similar length in one batch"""
    seed: int = Field(0, ge=0, lt=2**31)
    """fixes the heads' initial weights, the order of batches and dropout"""


class Graph(Settings):
    """Knowledge."""

    knowledge: UserPath | None = None
    """triples, or terms and their types"""
    entity_vectors: UserPath | None = None
    """for THU-ERNIE, in place of TransE's"""


class Fusion(Graph):
    """How knowledge enters the encoder."""

    fusion: Literal["terms", "kbert", "ernie"] = "terms"
    """as an embedding of each match, as K-BERT's extra tokens, or as THU-ERNIE's entity vectors"""
    soft_positions: bool = True
    """K-BERT's soft positions"""
    visible_matrix: bool = True
    """K-BERT's visible matrix"""


class Running(Settings):
    """Devices, stopping and resuming."""

    resume: bool = False
    """go on from the checkpoint in --out, if there is one"""
    overwrite: bool = False
    """replace the model in --out"""
    checkpoint_minutes: NonNegativeFloat = 15.0
    """time between checkpoints inside an epoch"""
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    """the encoder's number format"""
    devices: PositiveInt | None = None
    """how many GPUs (by default all), or logical CPU devices"""
    xla: bool = False
    """compile the whole step, on a bounded set of shapes; for GPUs"""


class TrainingSettings(Essentials, Optimisation, Running, ReadingOptions):
    original: ClassVar[dict[str, Any]] = {}  # what `--recipe original` changes
    min_epochs: ClassVar[int] = 4  # the default for a large corpus
    freezes_embeddings: ClassVar[bool] = False  # even with --freeze 0
    _target_steps: int = 1000  # and what sets it for a small one

    @model_validator(mode="before")
    @classmethod
    def _with_recipe(cls, given: dict[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in given.items() if value is not None}
        if given.get("patience") and "dev" not in given:
            raise UserError("--patience needs --dev")
        if given.get("recipe") == "original":
            given = (
                {"head_learning_rate": given.get("learning_rate", cls.original["learning_rate"])} | cls.original | given
            )
        return given

    @property
    def is_original(self) -> bool:
        return getattr(self, "recipe", None) == "original"

    def dropout_for(self, examples: int) -> float | None:
        """None stands for the encoder's own rate."""
        return self.dropout

    def rate_for(self, width: int) -> float:
        """The peak learning rate for an encoder with this hidden size."""
        return self.learning_rate

    @property
    def head_rate(self) -> float:
        is_set = "head_learning_rate" in self.model_fields_set
        return self.head_learning_rate if is_set else max(self.head_learning_rate, self.learning_rate)

    def for_fine_tuning(self) -> Self:
        """For going on from a trained model. It needs fewer and smaller steps, and then forgets less."""
        tuned = self.model_copy(update={} if "learning_rate" in self.model_fields_set else {"learning_rate": 3e-5})
        tuned._target_steps = 200
        return tuned

    def steps_per_epoch(self, examples: int) -> int:
        return math.ceil(examples / (self.batch_size * self.accumulate))

    def epochs_for(self, examples: int) -> int:
        return self.epochs or min(
            max(math.ceil(self._target_steps / self.steps_per_epoch(examples)), self.min_epochs), MAX_EPOCHS
        )

    def refuse(self, reason: str, *names: str) -> None:
        """Raises if the user changed one of the named settings, since it would have no effect."""
        for name in names:
            if getattr(self, name) != type(self).model_fields[name].default:
                raise UserError(f"{flag(name)} {reason}")


class TaskSettings(TrainingSettings, Validation, RawText, Encoder, Heads, Fusion):
    help_order = (Essentials, Validation, RawText, Encoder)
    overfits_from: ClassVar[int] = 8  # epochs

    def overfits(self, examples: int) -> bool:
        """Whether the run is long enough to learn its texts by heart."""
        return self.epochs_for(examples) >= self.overfits_from

    def dropout_for(self, examples: int) -> float | None:
        """Dropout only slows down a run that has no time to overfit."""
        is_short = not (self.is_original or self.overfits(examples))
        return 0.0 if self.dropout is None and is_short else self.dropout

    def rate_for(self, width: int) -> float:
        is_set = "learning_rate" in self.model_fields_set
        return self.learning_rate if is_set else self.learning_rate * min((BASE_WIDTH / width) ** 1.5, 3)


class _Nesting(Settings):
    """Entities."""

    flat: bool | None = None
    """output no overlapping spans; by default as in the data"""


class _Symmetry(Settings):
    """Relations."""

    symmetric: Labels = ()
    """relations that have no direction"""


class _Types(Settings):
    """Entities in a relation model."""

    entity_types: bool = False
    """also output the data's typed entities"""


class _Pairs(Settings):
    """Links."""

    span_pairs: bool = True
    """also score each pair of candidate spans from the text between them; without it, the original's heads alone"""


class _Search(Settings):
    """The joint search."""

    global_features: bool = True
    """OneIE's global features"""
    patterns: UserPath | None = None
    """a folder with OneIE's three pattern files"""
    beam_width: PositiveInt = 10
    """graphs kept at each step"""


class EntitySettings(TaskSettings, _Nesting):
    original = _ORIGINAL | {"head": "standard", "max_length": 256, "epochs": 10, "flat": False}
    min_epochs, overfits_from = 1, 6
    _target_steps: int = 200

    head: Literal[*POINTERS, "crf"] | None = None  # type: ignore[valid-type]

    def epochs_for(self, examples: int) -> int:
        """Entities are learnt sooner than links: 7 epochs on 500 texts, 3 on 3,000, and 1 on 10,000."""
        return self.epochs or min(
            max(super().epochs_for(examples), round((1400 / self.steps_per_epoch(examples)) ** 0.5)), MAX_EPOCHS
        )


class RelationSettings(TaskSettings, _Pairs, _Symmetry, _Types):
    original = _ORIGINAL | {"max_length": 128, "batch_size": 64, "epochs": 20, "span_pairs": False}
    _target_steps: int = 1500

    batch_size: PositiveInt = 8


class EventSettings(TaskSettings, _Pairs):
    original = _ORIGINAL | {"max_length": 128, "batch_size": 32, "epochs": 200, "span_pairs": False}
    _target_steps: int = 2000

    batch_size: PositiveInt = 8


class JointSettings(TaskSettings, _Nesting, _Symmetry, _Search):
    original = (  # OneIE's example configuration
        _ORIGINAL
        | {"head": "crf", "max_length": 128, "batch_size": 10, "epochs": 60, "schedule": "linear", "clip": 5.0}
        | {"learning_rate": 1e-5, "head_learning_rate": 1e-3, "beam_width": 20}
    )
    _target_steps: int = 2000

    head: Literal[*POINTERS, "crf"] | None = None  # type: ignore[valid-type]
    batch_size: PositiveInt = 8

"""The settings of `distill` and `pretrain`, which train on the tasks' loop. No TensorFlow here."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from gplinker.core.settings import Settings
from gplinker.training.settings import Encoder, EncoderName, Essentials, Graph, RawText, TrainingSettings, Validation


class _Student(Settings):
    """The student."""

    speedup: Annotated[float, Field(gt=1, le=100)] | None = None
    """how many times as fast as its unquantised teacher the student must be, on this machine"""
    layers: PositiveInt | None = None
    """the student's layers; by default fitted to --speedup, or else 4"""
    encoder: EncoderName | None = None
    """a small pretrained encoder to start from, with any vocabulary; by default a part of the teacher"""
    architecture: str | None = None
    """of a checkpoint that does not show it, such as roformer"""


class DistillSettings(TrainingSettings, Validation, RawText, _Student):
    help_order = (Essentials, _Student, RawText, Validation)

    min_epochs = 2
    freezes_embeddings = True

    learning_rate: NonNegativeFloat = 4e-4
    head_learning_rate: NonNegativeFloat = 1e-3
    freeze: NonNegativeInt | None = 0
    dropout: Annotated[float, Field(ge=0, le=0.9)] | None = 0.0


class _Masking(Settings):
    """Masking."""

    masking: Literal["mixed", "staged", "token", "phrase", "entity"] = "mixed"
    """what is masked as a whole"""
    dea: bool = False
    """add THU-ERNIE's aggregators and its denoising entity objective"""


class PretrainSettings(TrainingSettings, Encoder, _Masking, Graph):
    help_order = (Essentials, Encoder, _Masking, Graph)

    learning_rate: NonNegativeFloat = 5e-5
    head_learning_rate: NonNegativeFloat = 2e-4
    freeze: NonNegativeInt | None = 0

"""The commands that train: `train`, `distill` and `pretrain`."""

from pkgutil import resolve_name
from typing import Any

import gplinker
from gplinker.cli.arguments import command
from gplinker.core.tasks import TASKS
from gplinker.training.tool_settings import DistillSettings, PretrainSettings


def register(commands: Any) -> None:
    tasks = command(commands, "train", train).add_subparsers(required=True, dest="task")
    for name, task in TASKS.items():
        resolve_name(task.settings).add_arguments(tasks.add_parser(name, help=task.summary, description=task.summary))
    DistillSettings.add_arguments(command(commands, "distill", distill, "model"))
    parser = command(commands, "pretrain", pretrain)
    parser.add_argument("train", nargs="+", metavar="TEXTS", help="raw text, one a line, or any data file")
    PretrainSettings.add_arguments(parser, skip=("train",))


def train(task: str, **options: Any) -> None:
    """Train a model."""
    gplinker.train(task, **options)


def distill(model: str, **options: Any) -> None:
    """Train a smaller, faster model from a trained one."""
    from gplinker.tools.distill import distill

    distill(model, **options)


def pretrain(**options: Any) -> None:
    """Continue an encoder's masked-language training on raw text."""
    from gplinker.tools.pretrain import pretrain

    pretrain(**options)

"""The command line's arguments. Each command is a function of the same name in `commands`."""

import argparse
import io
import logging
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from gplinker import commands
from gplinker.data.errors import exit_with_message
from gplinker.data.reading import FORMATS
from gplinker.data.writing import OUTPUTS
from gplinker.inference.runtimes import EXPORTS, PRECISIONS, RUNTIMES
from gplinker.tasks import SCRIPTS
from gplinker.training.options import DEFAULT_ENCODER, add_arguments

_SHARED: dict[str, dict[str, Any]] = {
    "model": {"metavar": "MODEL", "help": "a model folder, or its .h5 file"},
    "file": {"metavar": "FILE", "help": "a data file, or - for standard input"},
    "--format": {"choices": FORMATS, "metavar": "NAME", "help": f"the input's format: {', '.join(FORMATS)}"},
    "--encoding": {"default": "utf-8", "help": "the input's encoding (utf-8)"},
    "--schema": {"type": Path, "help": "one label a line, or a DuIE or DuEE schema"},
    "--to": {"choices": OUTPUTS, "default": "records", "help": "the output's format"},
    "--out": {"type": Path, "help": "the file to write, in place of standard output"},
    "--overwrite": {"action": "store_true", "help": "replace what is in --out"},
    "--json": {"action": "store_true", "dest": "as_json", "help": "print JSON"},
    "--architecture": {"help": "of a checkpoint that does not show it, such as roformer"},
    "--max-length": {"type": int, "help": "tokens in a window"},
    "--threshold": {"type": float, "help": "the score to pass, between 0 and 1; by default the model's own"},
    "--precision": {"choices": PRECISIONS, "default": "auto", "help": "the encoder's number format"},
    "--runtime": {"choices": RUNTIMES, "default": "auto", "help": "auto is openvino, or tensorflow on a GPU"},
    "--knowledge": {"type": Path, "help": "a graph in place of the model's own"},
}
_READING = "--format --encoding --schema"
_LOADING = "--threshold --precision --runtime --knowledge"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="gplinker", description="Extract entities, relations and events from text.")
    parser.add_argument("--version", action="version", version=version("gplinker"))
    top = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(group: Any, name: str, function: Callable, shared: str = "") -> argparse.ArgumentParser:
        summary = (function.__doc__ or "").split("\n")[0]
        added = group.add_parser(name, help=summary, description=summary)
        added.set_defaults(run=function)
        for argument in shared.split():
            added.add_argument(argument, **_SHARED[argument])
        return added

    tasks = command(top, "train", commands.train).add_subparsers(required=True, dest="task")
    for task in SCRIPTS:
        add_arguments(tasks.add_parser(task), task)

    predict = command(top, "predict", commands.predict, f"model --out --to {_READING} {_LOADING}")
    predict.add_argument("file", nargs="?", **_SHARED["file"])
    predict.add_argument("--text", action="append", help="a text, in place of a file; may be repeated")
    predict.add_argument("--column", help="the CSV column or JSON key that holds the text")

    evaluate = command(top, "evaluate", commands.evaluate, f"model file --json {_READING} {_LOADING}")
    evaluate.add_argument("--report", type=Path, help="also write a page with the mistakes in context")

    data = top.add_parser("data", help="Convert or check data files.").add_subparsers(required=True, metavar="COMMAND")
    command(data, "convert", commands.convert, f"file --out --to {_READING}")
    check = command(data, "check", commands.check, f"--json --max-length --architecture {_READING}")
    check.add_argument("files", nargs="+", metavar="FILE", help="the training data, then any dev or test data")
    check.add_argument("--encoder", default=DEFAULT_ENCODER, help="whose vocabulary to use")

    imported = command(top, "import-weights", commands.import_weights, "--overwrite --architecture --max-length")
    imported.add_argument("task", choices=["ner", "re", "ee"])
    imported.add_argument("weights", type=Path, metavar="WEIGHTS", help="the script's .weights or .h5 file")
    imported.add_argument("--encoder", required=True, help="the encoder that the script loaded")
    imported.add_argument("--schema", required=True, **_SHARED["--schema"])
    imported.add_argument("--out", required=True, type=Path, help="the model folder to write")

    export = command(top, "export", commands.export, "model --overwrite --format --encoding")
    export.add_argument("--to", choices=EXPORTS, default="openvino", help="the exported form")
    export.add_argument("--out", required=True, type=Path, help="the folder to write")
    export.add_argument("--int8", metavar="FILE", help="quantise, calibrating on this file; labels in it give F1")

    add_arguments(command(top, "distill", commands.distill, "model"), "distill")
    pretrain = command(top, "pretrain", commands.pretrain)
    pretrain.add_argument("train", metavar="TEXTS", help="raw text, one a line, or any data file")
    add_arguments(pretrain, "pretrain", skip=["train"])

    features = command(top, "features", commands.features, "model")
    features.add_argument("--count", type=int, default=20, help="how many to list")
    command(top, "view", commands.view, f"file --out {_READING}")
    serve = command(top, "serve", commands.serve, f"model {_LOADING}")
    serve.add_argument("--host", default="127.0.0.1", help="any but loopback needs a token in GPLINKER_TOKEN")
    serve.add_argument("--port", type=int, default=8000)
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    logging.basicConfig(format="%(message)s")
    options = vars(build_parser().parse_args(arguments))
    with exit_with_message():
        options.pop("run")(**options)

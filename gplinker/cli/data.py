"""The `data` commands."""

import json
from pathlib import Path
from typing import Any

from gplinker.cli import labelling
from gplinker.cli.arguments import command
from gplinker.cli.streams import destination, records_of, schema_of, started
from gplinker.core.errors import UserError
from gplinker.core.manifest import model_files


def register(commands: Any) -> None:
    data = commands.add_parser("data", help="Convert, check and help to label data.").add_subparsers(
        required=True, metavar="COMMAND"
    )
    command(data, "convert", convert, "file --out --to --schema", reads=True)
    parser = command(data, "check", check, "--json --max-length --architecture --schema", reads=True)
    parser.add_argument("files", nargs="+", metavar="FILE", help="the training data, then any dev or test data")
    parser.add_argument("--encoder", help="whose vocabulary to use; by default as in training")
    parser = command(data, "label-config", label_config, "--schema", reads=True)
    parser.add_argument("source", metavar="MODEL|FILE", help="a model folder, or a labelled data file")
    labelling.register(data)


def convert(file: str, out: Path | None, to: str, schema: Path | None, reading: dict[str, Any]) -> None:
    """Write a data file in another format."""
    records = started(records_of(file, schema, reading))
    with destination(out, to, schema_of(schema, reading), file, schema, reading["tag_names"]).writer() as write:
        write(records)


def label_config(source: str, schema: Path | None, reading: dict[str, Any]) -> None:
    """Print Label Studio's labelling configuration for a model or a data file."""
    from gplinker.inference.folder import ModelFolder
    from gplinker.tools import label_config as tool

    if source.endswith(".h5") or model_files(Path(source).expanduser()):
        spans, links = tool.labels_of_model(ModelFolder.open(source).config)
    else:
        spans, links = tool.labels_of_records(records_of(source, schema, reading))
    if not spans:
        raise UserError(f"{source} has no labels")
    print(tool.label_config(spans, links))


def check(files: list[str], as_json: bool, schema: Path | None, reading: dict[str, Any], **settings: Any) -> None:
    """Count what is in data files, and find what may hurt a model."""
    data = [(file, list(records_of(file, schema, reading))) for file in files]
    from gplinker.inputs.statistics import format_report
    from gplinker.tools.check import check_data

    for found in check_data(data, **settings):
        print(
            json.dumps(found, ensure_ascii=False)
            if as_json
            else f"{found['file']}\n{format_report(found, full=True)}\n"
        )

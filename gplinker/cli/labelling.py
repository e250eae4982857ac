"""The `data` commands that help with labelling: `prelabel`, `select` and `audit`."""

import json
from pathlib import Path
from typing import Any

import gplinker
from gplinker.cli.arguments import command
from gplinker.cli.streams import destination, output, records_of, started
from gplinker.core.settings import Once
from gplinker.data.reading import read_texts


def register(data: Any) -> None:
    prelabelling = command(data, "prelabel", prelabel, "--out --to", reads=True)
    prelabelling.add_argument("--knowledge", type=Path, action=Once, required=True, help="terms and their types")
    selecting = command(data, "select", select, "--out --to", reads=True)
    selecting.add_argument("--count", type=int, required=True, metavar="N", help="how many texts to pick")
    selecting.add_argument("--model", help="prefer the texts that this model is unsure of, and add its predictions")
    selecting.add_argument(
        "--exclude", action="append", default=[], metavar="FILE", help="texts that are labelled; may be repeated"
    )
    for parser in (prelabelling, selecting):
        parser.add_argument("texts", metavar="TEXTS", help="raw text, one a line, or any data file")
        parser.add_argument("--column", help="the table's column or the JSON key that holds the text")
    auditing = command(data, "audit", audit, "file --out --schema", reads=True)
    auditing.add_argument("--model", help="also list its confident disagreements; it may have been trained on FILE")


def prelabel(
    texts: str, knowledge: Path, column: str | None, out: Path | None, to: str, reading: dict[str, Any]
) -> None:
    """Label texts with a term list's matches, to correct or to train on."""
    from gplinker.knowledge.graph import Graph
    from gplinker.training.prelabel import prelabel

    target = destination(out, to, None, texts, knowledge)
    records = started(prelabel(read_texts(texts, column=column, **reading), Graph.load(knowledge, reading["encoding"])))
    with target.writer() as write:
        write(records)


def select(
    texts: str,
    count: int,
    model: str | None,
    exclude: list[str],
    column: str | None,
    out: Path | None,
    to: str,
    reading: dict[str, Any],
) -> None:
    """Pick the texts most worth labelling next."""
    from gplinker.tools.labelling.select import select

    target = destination(out, to, None, texts, model, *exclude)
    items = started(read_texts(texts, column=column, **reading))
    labelled = [item for file in exclude for item in read_texts(file, encoding=reading["encoding"])]
    records = select(items, count, gplinker.Extractor.load(model) if model else None, labelled)
    with target.writer() as write:
        write(iter(records))


def audit(file: str, model: str | None, out: Path | None, schema: Path | None, reading: dict[str, Any]) -> None:
    """List the labels most likely to be wrong, the worst first."""
    from gplinker.tools.labelling.audit import audit

    lines: list[int] = []
    records = list(records_of(file, schema, reading | {"lines": lines}))
    extractor = gplinker.Extractor.load(model) if model else None
    with output(out, file, model, schema) as stream:
        stream.writelines(json.dumps(doubt, ensure_ascii=False) + "\n" for doubt in audit(records, lines, extractor))

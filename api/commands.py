"""One function for each command. Each imports what it needs when it runs, so that the others start quickly."""

import itertools
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import gplinker
from gplinker.data.errors import UserError
from gplinker.data.reading import read_records, read_texts
from gplinker.data.records import Record
from gplinker.data.schema import Schema, read_schema
from gplinker.data.writing import write_records


def train(task: str, **options: Any) -> None:
    """Train a model."""
    gplinker.train(task, **options)


def predict(
    model: str,
    file: str | None,
    text: list[str] | None,
    out: Path | None,
    to: str,
    format: str | None,
    encoding: str,
    schema: Path | None,
    column: str | None,
    **loading: Any,
) -> None:
    """Extract from a file, from standard input or from --text."""
    from tqdm import tqdm

    if (file and text) or not (file or text or not sys.stdin.isatty()):
        raise UserError("give either a FILE, or --text")
    known = _schema(schema, encoding)
    texts = _started(text or read_texts(file or "-", format=format, encoding=encoding, column=column))
    records = gplinker.Extractor.load(model, **loading).stream(texts)
    with _output(out, file) as stream:
        shown = tqdm(records, unit=" texts", delay=5, mininterval=1, disable=stream.isatty() or None)
        write_records(shown, stream, to, known)


def evaluate(
    model: str,
    file: str,
    as_json: bool,
    report: Path | None,
    format: str | None,
    encoding: str,
    schema: Path | None,
    **loading: Any,
) -> None:
    """Score a model on labelled data."""
    from gplinker.decoding.metrics import format_table

    gold = list(_records(file, format, encoding, schema))
    if not any(record["entities"] or record["relations"] or record["events"] for record in gold):
        raise UserError(f"{file} has no labels to score against")
    extractor = gplinker.Extractor.load(model, **loading)
    if report:
        from gplinker.inference.report import evaluate_with_report

        metrics, page = evaluate_with_report(extractor, gold)
        with _output(report, file) as stream:
            stream.write(page)
    else:
        metrics = extractor.evaluate(gold)
    print(json.dumps(metrics, ensure_ascii=False) if as_json else format_table(metrics))


def convert(file: str, out: Path | None, to: str, format: str | None, encoding: str, schema: Path | None) -> None:
    """Write a data file in another format."""
    records = _started(_records(file, format, encoding, schema))
    with _output(out, file) as stream:
        write_records(records, stream, to, _schema(schema, encoding))


def check(
    files: list[str], as_json: bool, format: str | None, encoding: str, schema: Path | None, **settings: Any
) -> None:
    """Count what is in data files, and find what may hurt a model."""
    data = [(file, list(_records(file, format, encoding, schema))) for file in files]
    from gplinker.data.check import format_report
    from gplinker.tasks.checking import check_data

    for found in check_data(data, **settings):
        print(
            json.dumps(found, ensure_ascii=False)
            if as_json
            else f"{found['file']}\n{format_report(found, full=True)}\n"
        )


def import_weights(**arguments: Any) -> None:
    """Make a model folder from weights that the bert4keras scripts saved."""
    from gplinker.tasks.importing import import_weights

    import_weights(**arguments)


def export(**arguments: Any) -> None:
    """Write a model as OpenVINO, ONNX or SavedModel, checked against its .h5."""
    from gplinker.inference.export import export

    print(json.dumps(export(**arguments), ensure_ascii=False))


def distill(model: str, **options: Any) -> None:
    """Train a smaller, faster model from a trained one."""
    from gplinker.tasks.distill import distill

    distill(model, **options)


def pretrain(**options: Any) -> None:
    """Continue an encoder's masked-language training on raw text."""
    from gplinker.tasks.pretrain import pretrain

    pretrain(**options)


def features(model: str, count: int) -> None:
    """List a joint model's strongest global features."""
    from gplinker.data.batches import pad
    from gplinker.decoding.decoders import head_arrays
    from gplinker.decoding.joint.explain import strongest_features

    extractor = gplinker.Extractor.load(model)
    if extractor.config.task != "joint":
        raise UserError(f"only a joint model has global features, and {model} is for {extractor.config.task}")
    [[window]] = extractor.featurizer.windows(["."])  # any text will do: the weights come with every output
    outputs = extractor.runtime(pad([extractor.featurizer.arrays(window)]))
    for feature in strongest_features(extractor.config, head_arrays(outputs, extractor.config.heads[0].name, 0), count):
        print(json.dumps(feature, ensure_ascii=False))


def view(file: str, out: Path | None, format: str | None, encoding: str, schema: Path | None) -> None:
    """Draw a file of records as one HTML page."""
    from gplinker.inference.view import page_html

    page = page_html(_records(file, format, encoding, schema), title=Path(file).name)
    with _output(out, file) as stream:
        stream.write(page)


def serve(model: str, host: str, port: int, **loading: Any) -> None:
    """Answer POST /predict over HTTP, with a page to try texts on."""
    from gplinker.inference.server import serve

    serve(lambda: gplinker.Extractor.load(model, **loading), host, port)


def _schema(path: Path | None, encoding: str) -> Schema | None:
    return read_schema(path, encoding) if path else None


def _records(file: str, format: str | None, encoding: str, schema: Path | None) -> Iterator[Record]:
    return read_records(file, format=format, schema=_schema(schema, encoding), encoding=encoding)


def _started(items: Iterable[Any]) -> Iterator[Any]:
    """Reads the first item now, so that a bad file is refused before a model is loaded or --out is opened."""
    items = iter(items)
    return itertools.chain(list(itertools.islice(items, 1)), items)


@contextmanager
def _output(out: Path | None, source: str | None) -> Iterator[TextIO]:
    if out is None:
        yield sys.stdout
        return
    source = "/dev/stdin" if source in (None, "-") else source
    if out.is_file() and source and Path(source).exists() and out.samefile(source):
        raise UserError(f"--out {out} is the input file, which would be lost")
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("w", encoding="utf-8") as stream:
        yield stream

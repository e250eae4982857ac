"""Reads annotated records, or texts to predict on, from any format."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from gplinker.core.errors import UserError
from gplinker.core.manifest import model_files
from gplinker.core.records import Record
from gplinker.data.formats import brat, plain
from gplinker.data.formats.base import Format, is_annotated
from gplinker.data.lines import SURROGATE, LineError, Position, bad_bytes, error_at, whole_lines
from gplinker.data.parsing import Raw, parse_record
from gplinker.data.recognition import file_format, recognised_rows
from gplinker.data.rows import merged_keys, merged_records, records_of_row, strings_in, texts_of_row
from gplinker.data.schema import Schema, read_schema
from gplinker.data.source import Ends, Offsets, Source, parse_key_names, parse_tag_names
from gplinker.data.unread import report_no_annotations, warn_of_unread

__all__ = ["files_read", "parse_record", "read_records", "read_texts"]

_LISTED = 20  # skipped records that are named one by one; a skipped text always is, since it gets no answer
logger = logging.getLogger(__name__)


def read_records(
    path: str | PathLike[str],
    *,
    schema: Schema | str | Path | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    skip_errors: bool = False,
    key_names: str | Mapping[str, str] | None = None,
    tag_names: str | Path | Sequence[str] | None = None,
    ends: Ends | None = None,
    offsets: Offsets | None = None,
    lines: list[int] | None = None,
) -> Iterator[Record]:
    """Yields the annotated records of a file.

    Args:
        path: a file, "-" for standard input, or a folder of brat files.
        schema: a schema or its file, which tells which roles are class-valued.
        format: the format's name. By default it is recognised from the content.
        encoding: the file's encoding.
        sheet: the sheet of an Excel workbook. By default it is the one with a column of texts.
        skip_errors: whether to leave out bad records, with a warning.
        key_names: the file's key or column for each part of a record, such as {"text": "body", "label": "kind"}.
        tag_names: the tags that numbers stand for, from 0 up, or a file with one tag a line.
        ends: whether a span's end is one past its last character or token ("exclusive") or is the last ("inclusive").
        offsets: what offsets count, where the spans do not show it.
        lines: a list that gets the line on which each record starts, from 1, as that record is yielded.

    Raises:
        UserError: naming the line of the first bad record, after the records before it, and how many more are bad.

    >>> from gplinker.data import sample
    >>> len(list(read_records(sample.DEV)))
    60
    """
    if isinstance(schema, str | Path):
        schema = read_schema(schema, encoding)
    names = parse_key_names(key_names), parse_tag_names(tag_names, encoding)
    source = Source(fspath(path), True, format, encoding, skip_errors, *names, ends, offsets, schema, sheet=sheet)
    held: dict[str, tuple[int, Callable, list[Record]]] = {}  # rows that wait for the other rows of their text

    def at(line: int, record: Record) -> Record:
        if lines is not None:
            lines.append(line)
        return record

    count, has_annotations = 0, False
    for found, records in _each_row(source, file_format(source), records_of_row):
        for record in records:
            count, has_annotations = count + 1, has_annotations or is_annotated(record)
            warn_of_unread(record, source)
            if found.merge:
                held.setdefault(record["text"], (source.line, found.merge, []))[2].append(record)
            else:
                yield at(source.line, record)
    yield from (at(line, merged_records(records, merge)) for line, merge, records in held.values())
    if unfinished := source.counts["unfinished"]:
        logger.warning("%s: skipped %d tasks with no submitted annotation", path, unfinished)
    if count and not has_annotations:
        report_no_annotations(source)
    source.log_warnings()


def read_texts(
    path: str | PathLike[str],
    *,
    column: str | None = None,
    position: Position | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    skip_errors: bool = False,
    key_names: str | Mapping[str, str] | None = None,
    tag_names: str | Path | Sequence[str] | None = None,
    ends: Ends | None = None,
    offsets: Offsets | None = None,
) -> Iterator[Raw]:
    """Yields {"text": …} with the input's other keys or columns. Annotations are neither read nor checked.

    Args:
        path: a file, "-" for standard input, or a folder of .txt documents.
        column: the column or key that holds the text.
        position: is told how far the file has been read. The other options are those of `read_records`.

    >>> from gplinker.data import sample
    >>> [list(row) for row in read_texts(sample.NEW)]
    [['text'], ['text'], ['text'], ['text']]
    """
    names = parse_key_names(key_names), parse_tag_names(tag_names, encoding)
    named: Raw = {"column": column, "sheet": sheet, "position": position or Position()}
    source = Source(fspath(path), False, format, encoding, skip_errors, *names, ends, offsets, **named)
    held: dict[str, list[Raw]] = {}
    if (container := file_format(source)) is plain.FORMAT and not skip_errors:  # there is nothing more to check
        source.log_warnings()
        yield from ({"text": line} for _, line in whole_lines(source.pieces, source.path))
        return
    for found, rows in _each_row(source, container, texts_of_row):
        for row in rows:
            if found.merge:
                held.setdefault(row["text"], []).append(row)
            else:
                yield row
    yield from (merged_keys(rows) | {"text": text} for text, rows in held.items())
    source.log_warnings()


def files_read(source: str | Path) -> list[Path]:
    """A brat document is a text file with its annotation files, and a folder stands for the documents in it."""
    path, suffixes = Path("/dev/stdin" if source == "-" else source).expanduser(), (".txt", *brat.SUFFIXES)
    if path.is_dir():
        return [] if model_files(path) else sorted(file for file in path.rglob("*") if file.suffix in suffixes)
    return [path.with_suffix(suffix) for suffix in suffixes] if brat.is_standoff(path) else [path]


def _each_row[T](
    source: Source, container: Format | None, read: Callable[[Any, list[Format], Source], T]
) -> Iterator[T]:
    """Reads each row. A bad one is skipped if the user asked for that; otherwise it ends the output."""
    first: UserError | None = None
    good = bad = 0
    try:
        for line, raw, formats in recognised_rows(source, container):
            source.line = line
            try:
                if isinstance(raw, UserError):
                    raise raw
                if source.skip_errors and SURROGATE.search(strings := "".join(strings_in(raw))):
                    raise UserError(bad_bytes(strings, source.encoding))
                result = read(raw, formats, source)
            except UserError as error:
                named = error if isinstance(error, LineError) else error_at(source.path, source.line, error)
                first, bad = first or named, bad + 1
                if source.skip_errors and (bad <= _LISTED or not source.annotated):
                    logger.warning("skipped %s", named)
                if not (source.skip_errors or source.annotated):  # texts may come from a pipe that never ends
                    break
            else:
                good += 1
                if source.skip_errors or not first:
                    yield result
    except UserError:
        if source.skip_errors or not first:
            raise
        bad += 1
    if first and source.skip_errors and good:
        logger.warning("%s: skipped %d of %d records", source.path, bad, good + bad)
    elif first:
        more = f" {bad - 1:,} more {'record is' if bad == 2 else 'records are'} bad." * (bad > 1)
        advice = " With --skip-errors, bad records are left out with a warning." * (not source.skip_errors)
        raise LineError(f"{first}.{more}{advice}")

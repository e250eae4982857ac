"""Writes records in our own format, as leaderboard submissions, or as pre-annotations for labelling tools."""

import json
import logging
import re
from collections.abc import Iterable
from typing import Any, TextIO

from gplinker.core.errors import UserError
from gplinker.core.records import PRELABELLED, Record, spans_of
from gplinker.data.formats.base import OWN_KEYS, Format, Output, extras, free_key
from gplinker.data.formats.registry import FORMATS
from gplinker.data.parsing import ANNOTATIONS, Raw
from gplinker.data.schema import Schema

OUTPUTS = tuple(name for name, format in FORMATS.items() if format.write and name == format.name)
_LINE_BREAK = re.compile("[\x85\u2028\u2029]")  # other programs split lines at these


def write_records(records: Iterable[Record], stream: TextIO, to: str = "records", schema: Schema | None = None) -> None:
    """Writes and flushes one record at a time. If `records` fails midway, what was written is a valid file.

    Args:
        records: the records to write.
        stream: an open text file.
        to: the format, from `OUTPUTS`. A warning counts what it could not hold.
        schema: gives DuIE's slots and types.

    >>> import sys
    >>> write_records([{"text": "杭州", "entities": [], "relations": [], "events": []}], sys.stdout, "cluener")
    {"text": "杭州", "label": {}}
    """
    if to not in OUTPUTS:
        raise UserError(f"--to {to} is not known; choose from {', '.join(OUTPUTS)}")
    format, output = FORMATS[to], Output(schema)
    stream.write("[" if format.is_array else "")
    try:
        for index, record in enumerate(records):
            row = record if to == "records" else _converted(record, format, output)
            if isinstance(row, str):
                stream.write(row)
            else:
                line = _LINE_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(row, ensure_ascii=False))
                stream.write((",\n" if index else "\n") + line if format.is_array else line + "\n")
            stream.flush()
    finally:
        stream.write("\n]\n" if format.is_array else "")
    if lost := +output.lost:
        counts = ", ".join(f"{kind}: {count:,}" for kind, count in lost.items())
        logging.getLogger(__name__).warning("left out, since the %s format cannot hold them: %s", to, counts)


def _converted(record: Record, format: Format, output: Output) -> Raw | str:
    """The record in another format, with the user's own keys. Counts what the format has no place for."""
    assert format.write
    held: Any = dict(record)
    for kind in ANNOTATIONS:
        if kind not in format.holds:
            output.lost[kind] += len(held[kind])
            held[kind] = []
    for item in *spans_of(held), *held["relations"], *held["events"]:
        output.lost.update(f"the key {key!r} of an annotation" for key in extras(item, "score", "slot"))
    row = format.write(record, output)
    # A labelling tool would hand the mark back with the corrected labels.
    others = {key: value for key, value in record.items() if key not in (*OWN_KEYS, PRELABELLED)}
    if isinstance(row, str):
        output.lost.update(f"the key {key!r}" for key in others)
        return row
    inner = row[format.nests_under] if format.nests_under else row
    taken = {*inner, *format.reserved}
    others = {free_key(key, others) if key in taken else key: value for key, value in others.items()}
    return row | {format.nests_under: others | inner} if format.nests_under else others | row

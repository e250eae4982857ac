"""Writes records in our own format, as competition submissions, or as pre-annotations for labelling tools."""

import json
from collections.abc import Iterable
from typing import TextIO

from gplinker.data.errors import UserError
from gplinker.data.formats import cluener, duee, duie
from gplinker.data.formats.base import ANNOTATIONS
from gplinker.data.records import Record
from gplinker.data.schema import Schema

_WRITERS = {"cluener": cluener.write, "duie": duie.write, "duee": duee.write}
OUTPUTS = ("records", *_WRITERS)


def write_records(records: Iterable[Record], stream: TextIO, to: str = "records", schema: Schema | None = None) -> None:
    if to not in OUTPUTS:
        raise UserError(f"--to {to} is not known; choose from {', '.join(OUTPUTS)}")
    for record in records:
        row = dict(record)
        if to != "records":
            row = {key: value for key, value in row.items() if key not in ANNOTATIONS} | _WRITERS[to](record, schema)
        stream.write(json.dumps(row, ensure_ascii=False) + "\n")

"""Tagged tokens: CoNLL columns (a token a line, its tag last) and K-BERT's TSV (a sentence a line)."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gplinker.data.errors import UserError
from gplinker.data.formats.base import Tokens
from gplinker.data.lines import Lines, error_at, located
from gplinker.data.parsing import Raw, checked_text, parse_record
from gplinker.data.records import MAX_TEXT_LENGTH, Record

TAG = re.compile(r"O|[BIMESLU][-_]\S+")
KBERT_HEADER = re.compile(r"\s*(text_a\s+label|label\s+text_a)\s*$")
_SEPARATOR = re.compile(r"[ \t]+")


class Sentence(NamedTuple):
    lines: list[int]  # of each token
    tokens: list[str]
    tags: list[str]


def cells(line: str) -> list[str]:
    """A line's columns: none between sentences, and a space as the token where only a tag follows white space."""
    found = _SEPARATOR.split(line.strip(" \t\n\ufeff"))
    if not line.strip() or found[0] == "-DOCSTART-":
        return []
    return [" ", *found] if len(found) == 1 and line[0] in " \t" and TAG.fullmatch(found[0]) else found


def is_comment(found: list[str]) -> bool:
    return len(found) > 1 and found[0] == "#" and not TAG.fullmatch(found[-1])


def columns(lines: Lines, path: str | Path) -> Iterator[Sentence]:
    sentence = Sentence([], [], [])
    for number, line in lines:
        found = cells(line)
        if not found and sentence.tokens:
            yield sentence
            sentence = Sentence([], [], [])
        elif found and (sentence.tokens or not is_comment(found)):
            tabbed = line.strip().split("\t")
            sentence.lines.append(number)
            sentence.tokens.append(tabbed[0].strip() if len(tabbed) > 1 else found[0])  # with tabs it may hold spaces
            sentence.tags.append(found[-1] if len(found) > 1 else "")
            if len(sentence.tokens) > MAX_TEXT_LENGTH:
                raise error_at(path, number, f"the sentence is over the limit of {MAX_TEXT_LENGTH:,} characters")
    if sentence.tokens:
        yield sentence


def kbert(lines: Lines, path: str | Path) -> Iterator[Sentence]:
    order = 1
    for number, line in lines:
        if header := KBERT_HEADER.match(line):
            order = 1 if header[1].startswith("text_a") else -1
        elif line.strip():
            tokens, tags = [*line.strip(" \t").split("\t"), ""][:2][::order]
            found = re.findall("[^ \x02]+", tokens)
            yield Sentence([number] * len(found), found, re.findall("[^ \x02]+", tags))


def text_of(sentence: Sentence, path: str | Path) -> Raw:
    with located(path, sentence.lines[0] if sentence.lines else 1):
        return {"text": checked_text(Tokens(sentence.tokens).text)}


def record_of(sentence: Sentence, path: str | Path) -> Record:
    """Reads BIO, BIOES, BMES and BILOU alike. An inside tag that continues nothing starts an entity, as in IOB1."""
    for line, token, tag in zip(*sentence, strict=False):
        if not TAG.fullmatch(tag):
            raise error_at(path, line, f"{token[:80]!r} needs a tag such as O or B-PER, but has {tag[:80]!r}")
    runs: list[list] = []  # [label, first token, one past the last]
    is_open = False
    for index, tag in enumerate(sentence.tags):
        if is_open and tag[0] in "IMEL" and tag[2:] == runs[-1][0]:
            runs[-1][2] = index + 1
        elif tag != "O":
            runs.append([tag[2:], index, index + 1])
        is_open = tag[0] in "BIM"
    with located(path, sentence.lines[0] if sentence.lines else 1):
        if len(sentence.tokens) != len(sentence.tags):
            raise UserError(f"there are {len(sentence.tokens)} tokens but {len(sentence.tags)} tags")
        tokens = Tokens(sentence.tokens)
        entities = [{"label": label} | tokens.span(first, stop) for label, first, stop in runs]
        return parse_record({"text": tokens.text, "entities": entities})

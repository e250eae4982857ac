"""The training and dev records that the settings name, and their labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from gplinker.core.errors import UserError
from gplinker.core.records import PRELABELLED, Record, check_text
from gplinker.data.empty_texts import without_unreached
from gplinker.data.options import ReadingOptions
from gplinker.data.reading import parse_record, read_records, read_texts
from gplinker.data.schema import Schema, read_schema
from gplinker.training.settings import TaskSettings, TrainingSettings
from gplinker.training.tool_settings import DistillSettings


@dataclass(frozen=True)
class Corpus:
    train: list[Record]
    dev: Sequence[Record] = ()
    schema: Schema | None = None

    @property
    def texts(self) -> list[str]:
        return [record["text"] for record in self.train]

    def labels(self, *sections: str, known: Iterable[str] = ()) -> list[str]:
        """The schema's labels, in its order; without one, the `known` ones and then the data's, sorted.

        Args:
            sections: "entities", "relations" or "events". Data with no label in any of them is refused.
            known: the labels of a model that training goes on from.
        """
        seen = labels_in(self.train, *sections)
        if self.train and not seen:
            raise UserError(f"the training data has no labels for {' or '.join(sections)}; see `gplinker data check`")
        if self.dev and not labels_in(self.dev, *sections):
            raise UserError(f"the dev data has no labels for {' or '.join(sections)}, so it cannot choose an epoch")
        if not self.schema:
            return list(
                dict.fromkeys([*known, *(label for name in sections for label in sorted(labels_in(self.train, name)))])
            )
        unlisted: list[str] = []
        for found in (labels_in(self.train, section) for section in sections):
            if len(sections) > 1 and found.isdisjoint(self.schema.labels):
                unlisted += sorted(found)  # of several sections, a schema limits only those that it names a label of
            elif unknown := found.difference(self.schema.labels):
                raise UserError(f"the training data has labels that the schema lacks: {', '.join(sorted(unknown))}")
        return [*self.schema.labels, *unlisted]


def labels_in(records: Iterable[Any], *sections: str) -> set[str]:
    return {item["label"] for record in records for section in sections for item in record[section]}


def load_corpus(settings: TaskSettings | DistillSettings) -> Corpus:
    """Reads `--train`, `--dev` and `--schema`, without the texts that nobody has labelled yet."""
    schema = read_schema(settings.schema_file, settings.encoding) if settings.schema_file else None

    def load(source: str | list[Any]) -> list[Record]:
        if isinstance(source, str):
            name, records = source, list(read_records(source, schema=schema, **settings.only(ReadingOptions)))
        else:
            name, records = "the list of records", [parse_record(record, schema) for record in source]
        if not records:
            raise UserError(f"{name} holds no records")
        if any(record.get(PRELABELLED) is True for record in records):  # nobody claims that an empty one holds nothing
            return records
        is_labelled = labels_in(records, "entities", "relations", "events")
        return (
            without_unreached(records, name, settings.empty_texts)
            if is_labelled or len(settings.train) > 1
            else records
        )

    train, dev = ([record for source in data for record in load(source)] for data in (settings.train, settings.dev))
    return Corpus(train, dev, schema)


def load_texts(sources: Sequence[str | list[Any]], settings: TrainingSettings) -> list[str]:
    reading = settings.only(ReadingOptions)
    items = (
        item for source in sources for item in (read_texts(source, **reading) if isinstance(source, str) else source)
    )
    return [check_text(item.get("text") if isinstance(item, dict) else item) for item in items]

"""The content of a model folder's config.json: all that is needed to rebuild a model and read its scores."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from gplinker.core.errors import UserError
from gplinker.core.tasks import TASKS

FORMAT_VERSION = 4


@dataclass
class Head:
    """One scorer on top of the encoder."""

    name: str
    kind: str  # a key of `HEADS`
    labels: list[Any]  # what each of its score tables stands for
    arguments: dict[str, Any] = field(default_factory=dict)  # of its layer
    options: dict[str, Any] = field(default_factory=dict)  # for its decoder


@dataclass
class ModelConfig:
    task: str
    labels: list[str]  # entity types, predicates or event types
    heads: list[Head]  # in the order in which model.h5 holds them
    encoder: dict[str, Any]  # arguments of bert4keras's build_transformer_model
    tokenizer: dict[str, Any]  # arguments of Tokenizer
    max_length: int  # positions in a window, with [CLS] and [SEP]
    threshold: float = 0.5
    flat: bool = False  # of overlapping entities, only the best is output
    # What the encoder reads at once: a "sentence"; a "window" with as many as fit; or the "text" if it fits one window,
    # and else a sentence.
    unit: Literal["sentence", "window", "text"] = "window"
    symmetric: list[str] = field(default_factory=list)  # the relations that have no direction
    outputs_entity_types: bool = False  # a relation model also outputs entities
    knowledge: dict[str, Any] | None = None  # the fusion and its settings
    training: dict[str, Any] = field(default_factory=dict)  # how the model was made; prediction does not read it
    format_version: int = FORMAT_VERSION

    @property
    def has_links(self) -> bool:
        return self.task in TASKS and TASKS[self.task].sections != ("entities",)

    @property
    def fusion(self) -> str | None:
        return self.knowledge["fusion"] if self.knowledge else None

    def head(self, name: str) -> Head:
        return next(head for head in self.heads if head.name == name)

    def has_head(self, name: str) -> bool:
        return any(head.name == name for head in self.heads)

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False, indent=1) + "\n"

    @classmethod
    def load(cls, path: Path) -> ModelConfig:
        try:
            fields = json.loads(path.read_text(encoding="utf-8-sig"))
            if (version := fields["format_version"]) <= FORMAT_VERSION:
                fields = _migrated(fields) if version < 3 else fields  # format 4 only adds to format 3
                return cls(
                    **fields | {"heads": [Head(**head) for head in fields["heads"]], "format_version": FORMAT_VERSION}
                )
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path} is not the configuration of a gplinker model ({error!r})") from error
        raise UserError(f"{path} has format {version}, and this gplinker reads up to {FORMAT_VERSION}; upgrade it")


def _migrated(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 or 2 as format 3. Imported weights, which have no `training`, keep the original's way of reading."""
    is_original = fields["training"].get("recipe", "original") == "original"
    graph = [label for head in fields["heads"] if head["kind"] == "graph" for label in head["labels"]]
    return fields | {
        "heads": list(map(_migrated_head, fields["heads"])),
        "tokenizer": fields["tokenizer"] | {"fold": not is_original},
        "symmetric": [label["relation"] for label in graph if label.get("symmetric")],
        "outputs_entity_types": len(fields["heads"]) > 3,
        "unit": "text" if is_original or fields["task"] == "ner" else "sentence",
    }


def _migrated_head(head: dict[str, Any]) -> dict[str, Any]:
    """A head of format 1 or 2, in which the layer's arguments are spread over other fields."""
    options, count = dict(head["options"]), len(head["labels"])
    match head["kind"]:
        case "crf":
            arguments = {"heads": count}
        case "graph":
            arguments = options.pop("scorer")
        case "predictor":
            arguments, options = options, {}
        case _:
            arguments = {
                "heads": count,
                "head_size": head["size"],
                "RoPE": head["rope"],
                "tril_mask": head["tril_mask"],
            }
    return {key: head[key] for key in ("name", "kind", "labels")} | {"arguments": arguments, "options": options}

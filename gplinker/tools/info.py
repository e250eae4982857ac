"""Describes a model from its config.json alone."""

from pathlib import Path
from typing import Any

from gplinker.inference.folder import ModelFolder
from gplinker.metrics.scoring import format_table

_UNKNOWN = "not recorded"
_UNITS = {"sentence": "a sentence at a time", "window": "as many sentences as fit", "text": "a whole text if it fits"}


def model_info(model: str | Path) -> dict[str, Any]:
    """What a model is and how it was made. What its folder does not record is None.

    Args:
        model: a model folder, the .h5 file in one, or an exported folder.

    >>> info = model_info("runs/re")
    >>> info["task"], info["encoder"]["layers"], info["window"]
    ('re', 2, 64)
    """
    config = ModelFolder.open(model).config
    made, encoder = config.training, config.encoder
    return {
        "task": config.task,
        "labels": config.labels,
        "encoder": {
            "name": made.get("encoder_name"),
            "revision": made.get("encoder_revision"),
            "architecture": encoder.get("model"),
            "layers": encoder.get("num_hidden_layers"),
            "hidden_size": encoder.get("hidden_size"),
        },
        "knowledge": config.fusion,
        "window": config.max_length,
        "unit": config.unit,
        "threshold": config.threshold,
        "trained_on": made.get("trained_on"),
        "version": made.get("version"),
        "dev": made.get("dev"),
        "held_out": made.get("held_out"),
        "dev_threshold": made.get("threshold"),
    }


def format_info(info: dict[str, Any]) -> str:
    """What `model_info` gives, as lines for a reader."""
    encoder, data = info["encoder"], info["trained_on"]
    name = " at revision ".join(filter(None, [encoder["name"], encoder["revision"]]))
    shape = f"{encoder['architecture']}, {encoder['layers']} layers of width {encoder['hidden_size']}"
    scored = f"on {info['held_out']} held-out training texts, " if info["held_out"] else ""
    lines = {
        "task": info["task"],
        "labels": ", ".join(info["labels"]),
        "encoder": f"{name} ({shape})" if name else shape,
        "knowledge": info["knowledge"] or "none",
        "window": f"{info['window']} tokens; {_UNITS[info['unit']]}",
        "threshold": info["threshold"],
        "trained on": data and " from ".join(filter(None, [f"{data['texts']:,} texts", ", ".join(data["files"])])),
        "trained with": info["version"] and f"gplinker {info['version']}",
        "dev scores": info["dev"] and f"{scored}at threshold {info['dev_threshold']}\n{format_table(info['dev'])}",
    }
    return "\n".join(f"{title:<13} {value or _UNKNOWN}" for title, value in lines.items())

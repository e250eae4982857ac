"""An int8 encoder for OpenVINO, calibrated on the user's texts, with what it costs in F1."""

from itertools import islice
from pathlib import Path
from typing import Any

from gplinker.core.errors import UserError, log
from gplinker.core.records import Record
from gplinker.data.reading import read_records, read_texts
from gplinker.inference.extractor import Extractor
from gplinker.inference.folder import ModelFolder
from gplinker.inference.quantizing import quantized
from gplinker.inference.runtimes import compiled
from gplinker.inference.runtimes.cache import compiled_model
from gplinker.metrics.scoring import headline, score

MAX_TEXTS = 2000  # read from the file, and scored


def export_int8(folder: ModelFolder, out: Path, file: str | Path, **reading: Any) -> dict[str, Any]:
    """Reports F1 before and after if the file has labels, and always how far the two models agree."""
    texts = [item["text"] for item in islice(read_texts(file, **reading), MAX_TEXTS)]
    model, featurizer = compiled_model(folder), folder.featurizer()
    if not any(featurizer.windows(texts)):
        raise UserError(f"{file} holds no text to calibrate on")
    compiled.save(quantized(model, featurizer, texts).model, out)
    old, new = Extractor(featurizer, compiled.OpenVinoRuntime(model)).predict(texts), Extractor.load(out).predict(texts)

    def f1(gold: list[Record], predicted: list[Record]) -> float:
        return headline(score(gold, predicted, folder.config), folder.config.task)

    report = {"texts": len(texts), "agreement_f1": f1(old, new)}
    try:
        gold = list(islice(read_records(file, **reading), MAX_TEXTS))
    except UserError as error:
        log(f"F1 is not reported, since the file was not read as labelled data: {error}")
        return report
    labelled = len(gold) == len(texts) and any(item["entities"] or item["relations"] or item["events"] for item in gold)
    return report | ({"f1_before": f1(gold, old), "f1_after": f1(gold, new)} if labelled else {})

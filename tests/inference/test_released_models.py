"""Model folders saved by earlier releases open, and predict what they predicted then."""

import json
import shutil

import pytest

from gplinker import Extractor
from support import LEGACY, read_lines, without_scores

pytestmark = pytest.mark.slow


def scores(records):
    found = []
    json.loads(json.dumps(records), object_hook=lambda item: found.append(item.get("score", 0)))
    return found


@pytest.mark.parametrize(
    ("name", "flat"), [("format2/joint-ernie", False), ("format2/ner-kbert", True), ("format3/ee", False)]
)
def test_a_folder_of_an_earlier_format_opens(name, flat, tmp_path):
    folder = shutil.copytree(LEGACY.parent / name, tmp_path / name)
    extractor, expected = Extractor.load(folder, precision="float32"), read_lines(folder / "expected.jsonl")
    predicted = extractor.predict(record["text"] for record in expected)
    assert without_scores(predicted) == without_scores(expected)
    assert scores(predicted) == pytest.approx(scores(expected), abs=1e-3)
    assert extractor.config.flat == flat

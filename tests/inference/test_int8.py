"""int8 becomes a model's default only where it agrees with the unquantised model, and only for those weights."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from gplinker import Extractor, UserError
from gplinker.core.manifest import RANGES, write_checksums
from gplinker.data import sample
from gplinker.inference.folder import ModelFolder
from gplinker.tools.export import export
from gplinker.training import finishing
from support import json_lines, read_lines

pytestmark = pytest.mark.slow

TEXTS = [record["text"] for record in read_lines(sample.TRAIN)]


@pytest.fixture(scope="module")
def quantised(entity_model, tmp_path_factory):
    folder = shutil.copytree(entity_model, tmp_path_factory.mktemp("int8") / "model", ignore=lambda *_: ["compiled"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(finishing, "MIN_WIDTH", 0)
        patch.setattr(finishing, "MIN_AGREEMENT", 0.9)  # this model is unsure of most texts
        finishing.compile_and_quantize(ModelFolder.open(folder), [], TEXTS[:5])
        assert not (folder / RANGES).exists()  # too few to check
        finishing.compile_and_quantize(ModelFolder.open(folder), [], TEXTS)
    write_checksums(folder)
    return folder


def scores(records):
    return {
        (number, item["label"], item["start"], item["end"]): item["score"]
        for number, record in enumerate(records)
        for item in record["entities"]
    }


def assert_agree(found, wanted):
    found, wanted = scores(found), scores(wanted)
    assert len(found.keys() ^ wanted.keys()) < 0.2 * len(wanted)
    assert np.mean([abs(found[key] - wanted[key]) for key in found.keys() & wanted.keys()]) < 0.02


def test_int8_is_the_default_also_of_an_export_and_precision_goes_back(quantised, tmp_path):
    plain, default = Extractor.load(quantised, precision="float32"), Extractor.load(quantised)
    assert "int8" in default.runtime.description and "int8" not in plain.runtime.description
    assert len(list((quantised / "compiled").glob("*/"))) == 2
    assert_agree(default.predict(TEXTS), plain.predict(TEXTS))
    export(quantised, tmp_path)
    assert Extractor.load(tmp_path).predict(TEXTS) == default.predict(TEXTS)


def test_nothing_overflows_without_vnni(quantised):
    script = f"""
import json, sys
from gplinker.inference.runtimes import cache, compiled
from gplinker.inference.extractor import Extractor, ModelFolder
folder = ModelFolder.open({str(quantised)!r})
model = Extractor(folder.featurizer(), compiled.OpenVinoRuntime(cache.compiled_model(folder, True), "float32"))
print(*map(json.dumps, model.predict({TEXTS!r})), sep="\\n")
"""
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    found = subprocess.run([sys.executable, "-"], input=script, env=environment, capture_output=True, encoding="utf-8")
    assert_agree(json_lines(found.stdout), Extractor.load(quantised, precision="float32").predict(TEXTS))


def test_other_weights_do_not_use_the_old_ranges(quantised, tmp_path):
    folder = shutil.copytree(quantised, tmp_path / "model", ignore=lambda *_: ["compiled"])
    with (folder / "model.h5").open("ab") as file:
        file.write(b"changed")
    write_checksums(folder)
    assert ModelFolder.open(folder).ranges is None
    with pytest.raises(UserError, match="not calibrated"):
        Extractor.load(folder, precision="int8")

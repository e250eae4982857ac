"""Every kind of model can be exported. `export` itself checks the result against the .h5."""

from pkgutil import resolve_name

import pytest

from gplinker.backend import keras
from gplinker.core.config import ModelConfig
from gplinker.core.tasks import TASKS
from gplinker.data import sample
from gplinker.inference.folder import WEIGHTS, write_description
from gplinker.models.network import Network
from gplinker.models.pretrained import open_encoder
from gplinker.tools.export import export
from gplinker.training.corpus import Corpus
from support import LEGACY, in_long_tier, read_lines, settings_for

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["ner-kbert", *in_long_tier("joint-ernie")])
def test_a_model_with_knowledge_goes_to_onnx(name, tmp_path):
    assert export(LEGACY.with_name("format2") / name, tmp_path, "onnx")["largest_difference"] < 1e-3


@pytest.mark.parametrize(
    ("task", "kind"), [("ner", "crf"), ("re", None), *in_long_tier(("ner", "standard"), ("joint", "crf"), ("ee", None))]
)
def test_other_heads_go_to_onnx(task, kind, encoder, tmp_path):
    keras.utils.set_random_seed(0)
    script, corpus = resolve_name(TASKS[task].script), Corpus(read_lines(sample.TRAIN)[:20])
    labels = corpus.labels(TASKS[task].sections[0])[: 1 if task == "ner" else None]
    heads, pretrained = script.heads(labels, corpus, settings_for(task, head=kind)), open_encoder(encoder)
    config = ModelConfig(task, labels, heads, pretrained.settings, {"lower_case": True}, 64)
    pretrained.load_into(network := Network(config))
    network.save(tmp_path / WEIGHTS)
    write_description(tmp_path, config, pretrained.vocab)
    assert export(tmp_path, tmp_path / "onnx", "onnx")["largest_difference"] < 1e-3

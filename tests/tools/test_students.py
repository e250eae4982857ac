"""Students: their size, their first weights, and distilling from start to end."""

import dataclasses
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gplinker
from gplinker import Extractor, UserError
from gplinker.backend import tf
from gplinker.data import sample
from gplinker.inference.folder import ModelFolder
from gplinker.inputs.batches import pad
from gplinker.models.network import Network
from gplinker.tasks import ner
from gplinker.tools.distill import distill
from gplinker.tools.students import pruning, sizing
from gplinker.tools.students.sizing import products
from gplinker.training.examples import make_examples
from support import FEW, LEGACY, OVERFIT, assert_close, read_lines, sample_vocab

BASE = {"model": "bert", "hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12}
BASE |= {"intermediate_size": 3072}


def test_bert_base_has_85_million_products():
    assert products(BASE) == 84_934_656


@given(st.floats(0.03, 1))
def test_a_student_has_its_share_of_the_products(share):
    assert 0.9 * share <= products(sizing.sized(BASE, share)) / products(BASE) <= share


@given(st.floats(2, 15), st.floats(1, 2), st.floats(0, 0.03))
def test_the_search_ends_a_little_above_the_wanted_speed(wanted, int8_gain, overhead):
    def measure(sizes):
        return 1 / (products(sizes) / products(BASE) / int8_gain + overhead)

    assert wanted <= measure(sizing.search(BASE, wanted, None, measure)) <= 1.3 * wanted


def test_the_depth_can_be_fixed_and_an_impossible_speed_is_refused():
    assert sizing.search(BASE, 5, 3, lambda sizes: products(BASE) / products(sizes))["num_hidden_layers"] == 3
    with pytest.raises(UserError, match=r"only 4\.0 times"):
        sizing.search(BASE, 50, None, lambda _: 4.0)


@pytest.mark.slow
def test_pruning_nothing_changes_nothing_and_refitting_makes_up_for_a_cut(entity_model, monkeypatch):
    folder = ModelFolder.open(entity_model)
    examples = make_examples(read_lines(sample.DEV), folder.featurizer(), ner.targets).batch(list(range(48)), 0)
    pruner = pruning.Pruner(network := folder.network(), ner.loss, examples[:24])
    batch = {"tokens": tf.constant(pad(examples[24:])["tokens"])}

    def hidden(**sizes):
        encoder = folder.config.encoder | sizes | {"attention_head_size": 16}
        pruner.fill(student := Network(dataclasses.replace(folder.config, encoder=encoder)))
        return tf.boolean_mask(*student.encode(batch)).numpy()

    wanted, small = tf.boolean_mask(*network.encode(batch)).numpy(), {"num_attention_heads": 1, "intermediate_size": 32}
    assert_close(hidden(), wanted, 1e-3)
    refitted = np.square(hidden(**small) - wanted).mean()
    monkeypatch.setattr(pruning, "RIDGE", 1e9)
    assert refitted < 0.8 * np.square(hidden(**small) - wanted).mean()


@pytest.mark.slow
def test_a_student_of_a_given_speed_learns_from_raw_text_and_runs_in_int8(entity_model, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sizing, "speedup_of", lambda *_: 3.3)  # tests never depend on a clock
    given = {"train": FEW[:4], "unlabelled": [{"text": record["text"]} for record in FEW[4:]], "out": tmp_path}
    student = distill(entity_model, **given, speedup=3, epochs=50, max_length=48, **OVERFIT)
    assert student.config.encoder["num_attention_heads"] == 1
    assert student.config.max_length == 48 and "int8" in student.runtime.description
    assert student.evaluate(FEW[4:])["entities"]["f1"] > 0.9
    assert "3.3 times as fast" in (said := capsys.readouterr().err) and "teacher 100.00%" in said
    assert Extractor.load(tmp_path, precision="float32").runtime.description == "OpenVINO in float32"


@pytest.mark.slow
def test_a_student_may_have_another_vocabulary(entity_model, encoder, tmp_path):
    small, texts = shutil.copytree(encoder, tmp_path / "small"), [{"text": record["text"]} for record in FEW]
    vocab = sample_vocab()
    (small / "vocab.txt").write_text("\n".join(vocab[:5] + vocab[:4:-1]) + "\n", encoding="utf-8")
    student = distill(entity_model, train=texts, encoder=small, out=tmp_path / "student", epochs=40, **OVERFIT)
    assert student.featurizer.tokenizer.vocab != ModelFolder.open(entity_model).vocab
    assert student.evaluate(FEW)["entities"]["f1"] > 0.8


@pytest.mark.long
@pytest.mark.parametrize("task", ["re", "ee", "joint"])
def test_every_task_can_be_distilled(task, encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(sizing, "speedup_of", lambda *_: 2.2)
    given = {"train": FEW, "epochs": 70, "batch_size": 4} | OVERFIT
    gplinker.train(task, encoder=encoder, out=tmp_path / "teacher", **given)
    student = distill(tmp_path / "teacher", out=tmp_path / "student", speedup=2, **given | {"epochs": 25})
    assert student.evaluate(FEW)["arguments" if task == "ee" else "relations"]["f1"] > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [({"speedup": 1}, "greater than 1"), ({"speedup": 2, "encoder": "x"}, "cannot go with"), ({}, "has only 2")],
)
def test_mistakes_are_named(options, message, tmp_path):
    with pytest.raises(UserError, match=message):
        distill(LEGACY.with_name("format1"), train=FEW, out=tmp_path / "out", **options)

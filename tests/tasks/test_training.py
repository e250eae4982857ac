"""Each task learns a few sentences by heart, and a new Extractor gives them back from the saved files."""

import itertools
import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gplinker
from gplinker import Extractor, UserError
from gplinker.cli import build_parser
from gplinker.data import sample
from gplinker.inputs.batches import budget_batches, training_batches
from gplinker.models.weights import read_layers
from gplinker.training.corpus import load_corpus
from gplinker.training.loop import rate_at
from gplinker.training.validation import validate
from support import FEW, OVERFIT, read_lines, settings_for, write_lines

pytestmark = pytest.mark.slow

RECORDS = FEW
FLAT = [record | {"entities": [e for e in record["entities"] if e["label"] != "地点"]} for record in RECORDS]


def f1(extractor, records=RECORDS):
    return {section: found["f1"] for section, found in extractor.evaluate(records).items()}


@pytest.mark.parametrize(
    ("task", "options", "sections"),
    [
        ("re", {"entity_types": True, "ema": 0.5, "clip": 5.0}, ["relations", "entities"]),
        ("ee", {"head": "standard"}, ["events", "arguments"]),
    ],
)
def test_a_task_overfits_and_reloads(task, options, sections, encoder, tmp_path):
    gplinker.train(task, train=RECORDS, encoder=encoder, out=tmp_path, epochs=70, batch_size=4, **OVERFIT, **options)
    assert f1(Extractor.load(tmp_path / "model.h5")) == dict.fromkeys(sections, 1)


def test_nested_entities_are_learnt_and_the_folder_is_whole(entity_model):
    assert f1(Extractor.load(entity_model)) == {"entities": 1}
    files = {
        "model.h5",
        "config.json",
        "vocab.txt",
        "compiled",
        "metrics.jsonl",
        "curve.svg",
        "checksums.gplinker.json",
    }
    assert {path.name for path in entity_model.iterdir()} == files
    log = read_lines(entity_model / "metrics.jsonl")
    assert [line["step"] for line in log] == list(range(2, 121, 2)) and log[-1]["loss"] < log[0]["loss"] / 10


def test_a_crf_learns_flat_entities(encoder, tmp_path):
    extractor = gplinker.train("ner", train=FLAT, encoder=encoder, out=tmp_path, epochs=40, head="crf", **OVERFIT)
    assert f1(extractor, FLAT) == {"entities": 1}


def test_a_model_of_flat_data_gives_no_overlaps_even_across_windows(entity_model, encoder, tmp_path, untrained):
    def overlaps(extractor):
        found = extractor.predict("".join(record["text"] for record in RECORDS * 3), threshold=1e-4)["entities"]
        assert len(found) > 20
        return sum(first["end"] > second["start"] for first, second in itertools.pairwise(found))

    assert overlaps(gplinker.train("ner", train=FLAT, encoder=encoder, out=tmp_path, epochs=1)) == 0
    assert overlaps(Extractor.load(entity_model)) > 0


def test_a_finished_model_is_not_overwritten_unasked(entity_model, encoder):
    before = (entity_model / "model.h5").read_bytes()
    same = {"train": RECORDS, "encoder": encoder, "out": entity_model, "epochs": 60, "batch_size": 4, **OVERFIT}
    for options in [same, same | {"resume": True, "epochs": 61}]:
        with pytest.raises(UserError, match="--overwrite"):
            gplinker.train("ner", **options)
    assert f1(gplinker.train("ner", **same, resume=True)) == {"entities": 1}
    assert (entity_model / "model.h5").read_bytes() == before


def test_training_goes_on_from_a_model_with_new_labels_and_keeps_the_best_epoch(entity_model, tmp_path):
    more = [*RECORDS, {"text": "北京", "entities": [{"label": "A new label", "start": 0, "end": 2}]}]
    still = OVERFIT | {"learning_rate": 0.0, "head_learning_rate": 0.0}
    extractor = gplinker.train("ner", train=more, dev=RECORDS, encoder=entity_model, out=tmp_path, patience=2, **still)
    assert "A new label" in extractor.labels and extractor.evaluate(RECORDS)["entities"]["recall"] == 1
    assert [line["epoch"] for line in read_lines(tmp_path / "metrics.jsonl") if "f1" in line] == [1, 2, 3]


def test_patience_waits_at_f1_zero_and_a_silent_model_is_explained(encoder, tmp_path, capsys, untrained):
    gplinker.train("ner", train=RECORDS, dev=RECORDS, encoder=encoder, out=tmp_path, epochs=4, patience=1)
    assert [line["f1"] for line in read_lines(tmp_path / "metrics.jsonl")] == [0, 0, 0, 0]
    assert "predicts nothing" in capsys.readouterr().err


def test_labels_start_at_their_share_of_all_pairs(encoder, tmp_path, uncompiled, untrained):
    spans = [("common", 0, 2), ("common", 2, 4), ("common", 0, 4), ("rare", 1, 3)]
    record = {"text": "北京上海", "entities": [{"label": label, "start": a, "end": b} for label, a, b in spans]}
    gplinker.train("ner", [record], encoder=encoder, out=tmp_path, epochs=1)
    _, bias = read_layers(tmp_path / "model.h5")["Head-entities"][-1]
    np.testing.assert_allclose(np.exp(bias), np.array([4, 4, 2, 2]) / 18, rtol=1e-5)  # one more than seen, of 6² / 2


def test_a_loss_that_is_not_finite_is_explained(encoder, tmp_path):
    with pytest.raises(UserError, match=r"loss became (nan|inf) at step.*learning rate"):
        gplinker.train(
            "ner", train=RECORDS, encoder=encoder, out=tmp_path, learning_rate=1e30, recipe="original", max_length=64
        )
    assert not (tmp_path / "model.h5").exists()


def test_the_threshold_is_tuned_on_enough_dev_data(entity_model):
    extractor = Extractor.load(entity_model)
    for threshold in (0.15, 0.2):
        dev = extractor.predict([record["text"] for record in read_lines(sample.TRAIN)], threshold=threshold)
        assert validate(extractor, dev, tune=True)["threshold"] == threshold
    assert (
        validate(extractor, dev[:20], tune=True)["threshold"]
        == validate(extractor, dev, tune=False)["threshold"]
        == 0.5
    )


@pytest.mark.parametrize(
    ("task", "options", "threshold"),
    [
        ("re", {"span_pairs": False}, 0.2),
        ("ee", {"dev": RECORDS}, 0.3),
        ("ner", {"flat": True}, 0.3),
        ("re", {"dev": RECORDS, "tune_threshold": False, "span_pairs": False}, 0.5),
    ],
)
def test_without_enough_dev_data_the_threshold_is_the_tasks_own(
    task, options, threshold, encoder, tmp_path, uncompiled, untrained
):
    gplinker.train(task, train=RECORDS, encoder=encoder, out=tmp_path, epochs=1, **options)
    assert json.loads((tmp_path / "config.json").read_text())["threshold"] == threshold


@pytest.mark.parametrize(
    ("task", "windows", "epochs"),
    [("ner", 10_000, 1), ("ner", 3200, 3), ("ner", 500, 7), ("ner", 50, 20), ("re", 10_000, 4)],
)
def test_the_number_of_epochs_suits_the_amount_of_data(task, windows, epochs):
    assert settings_for(task).epochs_for(windows) == epochs


def test_other_weights_in_the_folder_are_compiled_afresh(entity_model, tmp_path):
    import h5py

    folder = shutil.copytree(entity_model, tmp_path / "copy")
    (folder / "checksums.gplinker.json").unlink()
    with h5py.File(folder / "model.h5", "r+") as file:
        file["Head-entities/Head-entities/q_dense/bias:0"][...] = -99
    assert f1(Extractor.load(folder)) == {"entities": 0}
    assert len(list((folder / "compiled").glob("*/"))) == 1


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("re", {"head": "crf"}, "--head should be 'efficient' or 'standard'"),
        ("ner", {"batch_size": 0}, "--batch-size should be greater than 0"),
        ("ner", {"epoch": 1}, "no option epoch"),
        ("ner", {"fusion": "ernie"}, "needs --knowledge"),
        ("ee", {"train": [{"text": "北京"}]}, "no labels for events"),
        ("ner", {"dev": [{"text": "北京"}]}, "dev data has no labels"),
        ("ner", {"overwrite": "perhaps"}, "--overwrite should be a valid boolean"),
        ("ner", {"learning_rate": float("nan")}, "--learning-rate should be"),
        ("ner", {"train": RECORDS[0]}, "a list of records, but is a dict"),
        ("ner", {"patience": 2}, "--patience needs --dev"),
        ("ner", {"head": "crf", "rope": False}, "--rope does nothing"),
        ("ner", {"soft_positions": False}, "needs --knowledge"),
        ("ner", {"architecture": "nezha"}, "--architecture is nezha, but"),
        ("ner", {"train": RECORDS + [{"text": "北京"}] * 40}, "--empty-texts keep|drop"),
        ("nre", {}, "task must be one of"),
    ],
)
def test_mistakes_are_named(task, options, message, encoder, tmp_path):
    with pytest.raises(UserError, match=message):
        gplinker.train(task, **{"train": RECORDS, "encoder": encoder, "out": tmp_path / "out"} | options)
    assert not (tmp_path / "out").exists()


def test_a_label_outside_the_schema_is_refused(encoder, tmp_path):
    schema = write_lines(tmp_path / "schema.json", [{"subject_type": "a", "predicate": "创办", "object_type": "b"}])
    with pytest.raises(UserError, match=r"labels that .* lacks"):
        gplinker.train("re", train=RECORDS, schema=schema, encoder=encoder, out=tmp_path / "out")


def test_the_heads_rate_is_never_lower_unless_set():
    assert settings_for("ner", learning_rate=0.1).head_rate == 0.1
    assert settings_for("ner", learning_rate=0.1, head_learning_rate=0.01).head_rate == 0.01
    assert settings_for("re", recipe="original", learning_rate=1e-5).head_rate == 1e-5


def test_python_values_are_read_as_they_are_meant():
    settings = settings_for("joint", epochs=np.int64(3), overwrite="false", symmetric="同事", schema=sample.NEW)
    assert (settings.epochs, settings.overwrite, settings.symmetric, settings.schema_file) == (
        3,
        False,
        ("同事",),
        sample.NEW,
    )


def test_every_train_flag_counts_and_unreached_texts_can_be_dropped(tmp_path):
    first, second = (
        write_lines(tmp_path / "a.jsonl", RECORDS),
        write_lines(tmp_path / "b.jsonl", RECORDS[:2] + [{"text": "京"}] * 40),
    )
    given = vars(
        build_parser().parse_args(f"train ner --train {first} --train {second} --out x --empty-texts drop".split())
    )
    corpus = load_corpus(settings_for("ner", train=given["train"], empty_texts=given["empty_texts"]))
    assert corpus.texts == [record["text"] for record in RECORDS + RECORDS[:2]]


def test_the_rate_warms_up_and_decays_and_is_never_zero():
    rates = [rate_at(step, 100, "linear") for step in range(100)]
    assert np.argmax(rates) == 5 and max(rates) == 1 and 0 < rates[-1] < 0.02 and rate_at(0, 1, "linear") == 1


def test_batches_hold_every_example_once_with_little_padding():
    lengths = np.random.default_rng(0).integers(10, 300, 2000)
    for batches in [training_batches(lengths, 16, np.random.default_rng(0), True), list(budget_batches(lengths, 1024))]:
        assert sorted(np.concatenate(batches)) == list(range(2000))
        assert sum(len(batch) * lengths[batch].max() for batch in batches) < 1.04 * lengths.sum()


@given(st.lists(st.integers(2, 600), max_size=40))
def test_a_batch_for_prediction_is_bounded_in_tokens_and_in_padding(lengths):
    batches = list(budget_batches(lengths, 512))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    for sizes in ([lengths[index] for index in batch] for batch in batches):
        assert len(sizes) == 1 or (sum(sizes) <= 512 and len(sizes) * max(sizes) - sum(sizes) <= 128)


def test_a_newer_format_is_refused(entity_model, tmp_path):
    shutil.copy(entity_model / "vocab.txt", tmp_path)
    (tmp_path / "config.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(UserError, match="upgrade"):
        Extractor.load(tmp_path)

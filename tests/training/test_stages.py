"""Raw text, prelabelled records, a term list, and the score that a run without dev data gives itself."""

import numpy as np
import pytest

import gplinker
from gplinker.core.config import ModelConfig
from gplinker.data import sample
from gplinker.data.reading import parse_record
from gplinker.knowledge.graph import Graph
from gplinker.models.weights import read_layers
from gplinker.training.loop import EpochEnd
from gplinker.training.prelabel import prelabel
from gplinker.training.run_folder import Progress
from gplinker.training.stepper import Stepper
from gplinker.training.term_list import holds_all_labels, listed_names, prelabelled
from support import OVERFIT, read_lines, settings_for

RECORDS = read_lines(sample.TRAIN)
NAMES = {"人": ["周岚", "陈默", "林舟", "何川"], "地": ["杭州", "沈阳", "青岛", "南京"]}
LABELLED = [
    parse_record({"text": f"{name}。", "entities": [{"label": label, "text": name}]})
    for label, names in NAMES.items()
    for name in names
]


def term_list(types):
    return Graph((term, "type", name) for name, terms in types.items() for term in terms)


def test_terms_stand_in_for_names_only_if_their_type_predicts_a_label():
    people, places = NAMES.values()
    good = term_list({"person": [*people, "王芳"], "city": places, "drug": ["阿司匹林"]})
    assert listed_names(LABELLED, good) == {("人",): [*people, "王芳"], ("地",): places}
    assert listed_names(LABELLED, term_list({"a": people[:2] + places[:2], "b": people[2:] + places[2:]})) == {}


def test_a_rare_label_takes_the_terms_of_its_namesake_if_the_other_namesakes_are_reliable():
    people, places = NAMES.values()
    records = [*LABELLED, parse_record({"text": "围城。", "entities": [{"label": "书", "text": "围城"}]})]
    unmatched = {"书": ["边城"], "药": ["阿司匹林"]}
    assert listed_names(records, term_list(NAMES | unmatched)) == {("人",): people, ("地",): places, ("书",): ["边城"]}
    mixed = {"人": people[:2] + places[:2], "地": people[2:] + places[2:]}
    assert listed_names(records, term_list(mixed | unmatched)) == {}


def test_raw_text_is_prelabelled_with_the_labels_that_the_types_stand_for():
    people, places = NAMES.values()
    terms = term_list({"person": [*people, "王芳"], "city": places, "drug": ["阿司匹林"]})
    event = {"label": "购买", "arguments": [{"role": "商品", "text": "阿司匹林"}]}
    labelled = LABELLED + [parse_record({"text": "阿司匹林", "events": [event]})] * 3
    found = prelabelled(["王芳在杭州买阿司匹林", *["林舟，青岛"] * 8], labelled, terms)
    assert len(found) == 9 and found[0]["entities"] == [
        {"label": "人", "text": "王芳", "start": 0, "end": 2},
        {"label": "地", "text": "杭州", "start": 3, "end": 5},
    ]


def test_raw_text_is_not_prelabelled_if_there_is_little_or_the_matches_are_few_or_wrong():
    terms, texts = term_list(NAMES), ["林舟，青岛"] * 20
    assert prelabelled(texts, LABELLED, terms)
    assert not prelabelled(texts[:4], LABELLED, terms)
    assert not prelabelled(["王芳，成都"] * 15 + texts[:5], LABELLED, terms)
    assert not prelabelled(texts, LABELLED + [parse_record({"text": "杭州。", "entities": []})] * 9, terms)
    assert not prelabelled(texts, LABELLED, Graph([("林舟", "生于", "青岛")]))


def test_only_a_new_entity_model_learns_the_matches_in_its_raw_text(encoder, entity_model, tmp_path, monkeypatch):
    def stages(task, start):
        def stop(stepper, stages, *_):
            raise KeyboardInterrupt([(stage.name, stage.size) for stage in stages])

        monkeypatch.setattr("gplinker.training.run.fit", stop)
        with pytest.raises(KeyboardInterrupt) as stopped:
            gplinker.train(task, RECORDS[:40], unlabelled=raw, knowledge=terms, encoder=start, out=tmp_path / "out")
        return stopped.value.args[0]

    listed = ((entity["text"], "type", entity["label"]) for found in RECORDS[40:] for entity in found["entities"])
    Graph(listed).save(terms := tmp_path / "terms.tsv")
    raw = [{"text": found["text"]} for found in RECORDS[:140]]
    assert stages("ner", encoder)[:2] == [("prelabelled texts", 100), ("the training data", 40)]
    assert stages("joint", encoder)[0] == stages("ner", entity_model)[0] == ("the training data", 40)


@pytest.mark.parametrize(
    ("given", "counted"), [({}, 11), ({"dev": RECORDS[120:127]}, 7), ({"tune_threshold": False}, 0)]
)
def test_unseen_labels_set_the_threshold_for_raw_text(given, counted, encoder, tmp_path, monkeypatch):
    def stop(_, texts, threshold):
        raise KeyboardInterrupt(threshold)

    monkeypatch.setattr("gplinker.training.run.Stepper", lambda *_: None)
    monkeypatch.setattr("gplinker.training.run.fit", lambda _, stages, *__: stages[1].examples())
    monkeypatch.setattr("gplinker.training.stages.labelling_threshold", lambda _, unseen: len(unseen) / 100)
    monkeypatch.setattr(gplinker.Extractor, "stream", stop)
    with pytest.raises(KeyboardInterrupt) as stopped:
        gplinker.train("re", RECORDS[:110], unlabelled=RECORDS[110:120], encoder=encoder, out=tmp_path, **given)
    assert stopped.value.args == (counted / 100,)


def test_a_list_that_may_be_made_from_the_labels_is_noticed():
    assert holds_all_labels(LABELLED, term_list(NAMES))
    assert not holds_all_labels(LABELLED, term_list({"人": NAMES["人"]}))


def test_a_later_epoch_is_kept_unless_it_is_clearly_worse():
    def kept(is_annealed):
        progress = Progress()
        scores = ({"f1": f1, "threshold": 0.5, "noise": 0.02} for f1 in [0.6, 0.59, 0.55])
        return [EpochEnd(1, False, progress, is_annealed).is_best(found) for found in scores]

    assert (kept(True), kept(False)) == ([True, True, False], [True, False, False])


def test_dropout_and_the_rate_follow_the_run_and_the_encoder():
    default, original = settings_for("re"), settings_for("re", recipe="original", epochs=2)
    assert (default.dropout_for(3000), default.dropout_for(100), original.dropout_for(3000)) == (0, None, None)
    assert (settings_for("ner").dropout_for(500), settings_for("re", epochs=7).dropout_for(500)) == (None, 0)
    assert [default.rate_for(768), default.rate_for(32), original.rate_for(32)] == pytest.approx([1e-4, 3e-4, 2e-5])


@pytest.mark.slow
def test_every_stage_runs_and_a_run_stopped_in_self_training_ends_the_same(
    encoder, tmp_path, monkeypatch, capsys, uncompiled
):
    terms = Graph((entity["text"], "type", entity["label"]) for found in RECORDS[::3] for entity in found["entities"])
    terms.save(tmp_path / "terms.tsv")
    texts = [{"text": found["text"]} for found in read_lines(sample.DEV)]
    given = {"train": RECORDS[:110] + list(prelabel(texts[:30], terms)), "unlabelled": texts[30:], "encoder": encoder}
    given |= {"knowledge": tmp_path / "terms.tsv", "epochs": 6, "resume": True} | OVERFIT
    step = Stepper.step

    def stopping(stepper, examples, number, rate):
        if number == 62:  # the second epoch of self-training
            raise KeyboardInterrupt
        return step(stepper, examples, number, rate)

    monkeypatch.setattr(Stepper, "step", stopping)
    with pytest.raises(KeyboardInterrupt):
        gplinker.train("ner", out=tmp_path / "broken", **given)
    assert (tmp_path / "broken/training.partial/raw-labels.json").exists()
    monkeypatch.setattr(Stepper, "step", step)
    for name in ("broken", "whole"):
        gplinker.train("ner", out=tmp_path / name, **given)
    broken, whole = (read_layers(tmp_path / name / "model.h5") for name in ("broken", "whole"))
    for name, weights in whole.items():
        for (_, wanted), (_, found) in zip(weights, broken[name], strict=True):
            np.testing.assert_array_equal(found, wanted)

    plan = "then 6 epoch(s) on the training data, then 3 epoch(s) on raw texts, then 2 epoch(s) on 11 held-out texts."
    assert plan in capsys.readouterr().err
    made = ModelConfig.load(tmp_path / "whole/config.json").training
    assert (made["held_out"], made["epochs"]) == (11, 3 + 6 + 3 + 2) and made["f1"] > 0.1
    assert np.abs(whole["Term-Matches"][0][1]).max() > 0


@pytest.mark.long
@pytest.mark.parametrize("task", ["re", "ee", "joint"])
def test_links_are_learnt_from_raw_text_too(task, encoder, tmp_path):
    records = [found for found in RECORDS if found["events"] and found["relations"]][:8]
    raw = [{"text": found["text"]} for found in RECORDS[:12]]
    model = gplinker.train(
        task, records, unlabelled=raw, encoder=encoder, out=tmp_path, epochs=70, batch_size=4, **OVERFIT
    )
    assert model.config.training["epochs"] == 73
    assert model.evaluate(records)["arguments" if task == "ee" else "relations"]["f1"] > 0.6

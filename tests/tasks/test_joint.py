"""Joint models from training to prediction, on a tiny random encoder."""

import copy
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from gplinker import Extractor, train
from gplinker.cli import main
from gplinker.core.records import empty_record, span_at
from gplinker.data import sample
from gplinker.decoding.joint.decoder import JointDecoder
from support import OVERFIT, make_encoder, read_lines, write_lines

pytestmark = pytest.mark.slow

QUICK = OVERFIT | {"epochs": 2, "batch_size": 8}


def at(text, part, **more):
    return span_at(text, text.index(part), text.index(part) + len(part)) | more


def founding():
    """A nested entity, two relations on one pair, a symmetric relation, and two roles of one entity."""
    text = "周岚和李明在南京大学创办公司。"
    entities = [("人", "周岚"), ("人", "李明"), ("地", "南京"), ("机构", "南京大学")]
    relations = [("创始人", "南京大学", "周岚"), ("员工", "南京大学", "周岚"), ("同事", "李明", "周岚")]
    roles = [("创办者", "周岚"), ("出资者", "周岚"), ("地点", "南京")]
    arguments = [at(text, part, role=role) for role, part in roles]
    return {
        "text": text,
        "entities": [at(text, part, label=label) for label, part in entities],
        "relations": [{"label": label, "subject": at(text, a), "object": at(text, b)} for label, a, b in relations],
        "events": [{"label": "创办", "trigger": at(text, "创办"), "arguments": arguments}],
    }


def assert_consistent(record, config):
    """Checks a record against the names in config.json, not through the decoder's own tables."""
    rules = {(kind, rule[kind]): rule for rule in config.heads[0].labels for kind in [next(iter(rule))]}
    types = {(entity["start"], entity["end"]): entity["label"] for entity in record["entities"]}
    assert len(types) == len(record["entities"])
    for relation in record["relations"]:
        for end in ("subject", "object"):
            assert (
                types[relation[end]["start"], relation[end]["end"]] in rules["relation", relation["label"]][f"{end}s"]
            )
    for event in record["events"]:
        for span in event["arguments"]:
            assert span["role"] in rules["event", event["label"]]["roles"]
            assert types[span["start"], span["end"]] in rules["role", span["role"]]["fillers"]


@pytest.fixture(scope="module")
def records():
    return [founding(), *read_lines(sample.TRAIN)[:6], empty_record("今天没有新闻。")]


@pytest.fixture(scope="module")
def model(encoder, records, tmp_path_factory):
    out = tmp_path_factory.mktemp("joint") / "model"
    train("joint", records * 60, out=out, encoder=encoder, symmetric=["同事"], **QUICK)
    return out


def test_learns_nesting_and_several_labels_on_a_pair_in_every_runtime(model, records):
    predicted = []
    for runtime in ("openvino", "tensorflow"):
        extractor = Extractor.load(model, runtime=runtime, precision="float32")
        metrics = extractor.evaluate(records)
        names = ["entities", "relations", "events", "arguments", "Trig-I", "Trig-C", "Arg-I", "Arg-C"]
        assert {name: found["f1"] for name, found in metrics.items()} == dict.fromkeys(names, 1)
        predicted.append(extractor.predict(founding()["text"]))
    assert {(item["label"], item["subject"]["text"]) for item in predicted[0]["relations"]} == {
        ("创始人", "南京大学"),
        ("员工", "南京大学"),
        ("同事", "周岚"),
    }
    assert {item["object"]["label"] for item in predicted[0]["relations"]} == {"人"}
    scores = [[item["score"] for item in record["relations"]] for record in predicted]
    assert scores[0] == pytest.approx(scores[1], abs=1e-3)


def test_no_output_breaks_a_constraint_on_unseen_long_or_blank_texts(model):
    extractor, texts = Extractor.load(model), [record["text"] for record in read_lines(sample.DEV)]
    predicted = extractor.predict([*texts, "".join(texts), "".join(texts).replace("。", ""), "", "。"], threshold=0.02)
    for record in predicted:
        assert_consistent(record, extractor.config)
        # A score just above the threshold is rounded to it.
        assert all(item["score"] >= 0.02 for kind in ("entities", "relations", "events") for item in record[kind])
    assert all(record["relations"] and any(e["arguments"] for e in record["events"]) for record in predicted[-4:-2])


def test_lists_features_in_words(model, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["gplinker", "features", str(model), "--count", "5"])
    main()
    listed = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    weights = [abs(item["weight"]) for item in listed]
    assert len(listed) == 5 and weights == sorted(weights, reverse=True) and weights[-1] > 0.01


def sale(with_company):
    """A company always buys. A person buys too, unless a company is there: then the person sells."""
    text = "周交易" + ("司" if with_company else "了")
    parties = [("人", "周", "卖方"), ("公司", "司", "买方")] if with_company else [("人", "周", "买方")]
    arguments = [at(text, part, role=role) for _, part, role in parties]
    return empty_record(text) | {
        "entities": [at(text, part, label=label) for label, part, _ in parties],
        "events": [{"label": "交易", "trigger": at(text, "交易"), "arguments": arguments}],
    }


def roles_of(record):
    return sorted((span["text"], span["role"]) for event in record["events"] for span in event["arguments"])


def test_trained_global_features_mend_a_role_that_local_scores_get_wrong(tmp_path):
    """The encoder is frozen and has no attention, so the person's local scores cannot depend on the company."""
    blind = make_encoder(tmp_path / "encoder", layers=1)
    tensors = load_file(blind / "model.safetensors")
    tensors["encoder.layer.0.attention.output.dense.weight"] = np.zeros((32, 32), np.float32)
    save_file(tensors, blind / "model.safetensors")
    records = ([sale(False)] * 5 + [sale(True)] * 3) * 100
    extractor = train("joint", records, out=tmp_path / "model", encoder=blind, **QUICK | {"freeze": 1})
    for record in records[-4:-2]:
        assert roles_of(extractor.predict(record["text"])) == roles_of(record)

    local = copy.deepcopy(extractor.config)
    local.heads[0].arguments["features"] = 0
    [[window]] = extractor.featurizer.windows([sale(True)["text"]])
    [(_, scores)] = extractor.scored([window])
    assert roles_of(JointDecoder(local)(scores, window, 0.0)) == [("司", "买方"), ("周", "买方")]


@pytest.mark.long
def test_script_trains_a_crf_on_entities_and_relations_over_two_devices(encoder, tmp_path):
    records = [record | {"events": []} for record in read_lines(sample.TRAIN)[:4]]
    settings = QUICK | {"train": write_lines(tmp_path / "train.jsonl", records * 80), "out": tmp_path / "model"}
    settings |= {"encoder": encoder, "head": "crf", "devices": 2}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    subprocess.run([sys.executable, Path(__file__).parents[2] / "tasks" / "joint.py", *flags], check=True)
    metrics = Extractor.load(tmp_path / "model").evaluate(records)
    assert {name: found["f1"] for name, found in metrics.items()} == {"entities": 1, "relations": 1}


@pytest.mark.long
def test_trains_on_events_alone_without_global_features(encoder, tmp_path, capsys):
    record = empty_record(founding()["text"]) | {"events": founding()["events"]}
    record["events"][0]["arguments"].append(at(record["text"], "创办公司", role="起因", is_event=True))
    options = QUICK | {"head": "standard", "global_features": False, "batch_size": 2}
    extractor = train("joint", [record] * 80, out=tmp_path / "model", encoder=encoder, **options)
    assert "80 arguments that are themselves events" in capsys.readouterr().err
    assert_consistent(extractor.predict(record["text"]), extractor.config)
    metrics = extractor.evaluate([record])
    assert "entities" not in metrics and metrics["Trig-C"]["f1"] == 1
    assert [metrics["Arg-C"][name] for name in ("correct", "predicted", "gold", "event_arguments")] == [3, 3, 4, 1]

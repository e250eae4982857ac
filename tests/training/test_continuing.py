"""`--encoder runs/old` keeps all that the old model knew."""

import shutil

import numpy as np
import pytest

import gplinker
from gplinker import Extractor, UserError
from gplinker.core.config import ModelConfig
from gplinker.data import sample
from gplinker.data.reading import parse_record
from gplinker.decoding.decoders import head_arrays
from gplinker.decoding.joint.explain import strongest_features
from gplinker.inputs.batches import pad
from support import LEGACY, OVERFIT, in_long_tier, read_lines

pytestmark = pytest.mark.slow

RECORDS = [record for record in read_lines(sample.TRAIN) if record["events"] and record["relations"]][:8]
STILL = {"learning_rate": 0.0, "head_learning_rate": 0.0, "epochs": 1, "precision": "float32"}
ENDS = {"subject": "周岚", "object": "杭州"}
NEW = parse_record(
    {
        "text": "周岚到了杭州",
        "entities": [{"label": "A", "text": text} for text in ENDS.values()],
        "relations": [{"label": "A link", **ENDS}],
        "events": [{"label": "A move", "trigger": "到了", "arguments": [{"role": "A mover", "text": "周岚"}]}],
    }
)


def outputs(extractor):
    [[window]] = extractor.featurizer.windows([RECORDS[0]["text"]])
    return extractor.runtime(pad([extractor.featurizer.arrays(window)]))


def test_topping_up_on_a_new_label_keeps_the_old_ones(encoder, tmp_path):
    def only(keep):
        return [record | {"entities": [e for e in record["entities"] if keep(e["label"])]} for record in RECORDS]

    shared = OVERFIT | {"epochs": 50, "batch_size": 4, "empty_texts": "keep"}
    gplinker.train("ner", only("人物".__ne__), encoder=encoder, out=tmp_path / "old", head="standard", **shared)
    new = gplinker.train("ner", only("人物".__eq__), encoder=tmp_path / "old", out=tmp_path / "new", **shared)
    assert new.evaluate(RECORDS)["entities"]["f1"] == 1 and new.config.heads[0].kind == "standard"


def test_a_joint_model_keeps_its_heads_graph_window_and_feature_weights(tmp_path, untrained):
    folder = shutil.copytree(LEGACY.with_name("format2") / "joint-ernie", tmp_path / "old")
    gplinker.train("joint", [NEW], encoder=folder, out=tmp_path / "new", **STILL)
    old, new = (Extractor.load(tmp_path / name, precision="float32") for name in ("old", "new"))
    assert new.labels[: len(old.labels)] == old.labels and {"A", "A link", "A move"} < set(new.labels)
    assert (new.config.max_length, new.config.knowledge) == (old.config.max_length, old.config.knowledge)
    before, after = (head_arrays(outputs(model), "graph", 0) for model in (old, new))
    np.testing.assert_allclose(after[1], before[1], atol=1e-4)  # the entities' logits
    np.testing.assert_allclose(after[6][..., 1:], before[6], atol=1e-4)  # the relations', after the new one
    weights = [
        {item["feature"]: item["weight"] for item in strongest_features(model.config, arrays, 10**6)}
        for model, arrays in [(old, before), (new, after)]
    ]
    assert weights[0].items() < weights[1].items()


def test_a_kbert_model_keeps_its_graph_and_a_schema_drops_labels(tmp_path, untrained):
    folder = shutil.copytree(LEGACY.with_name("format2") / "ner-kbert", tmp_path / "old")
    old = Extractor.load(folder, precision="float32")
    (tmp_path / "labels.txt").write_text(f"A\n{old.labels[-1]}\n", encoding="utf-8")
    gplinker.train("ner", [NEW], encoder=folder, out=tmp_path / "new", schema=tmp_path / "labels.txt", **STILL)
    new = Extractor.load(tmp_path / "new", precision="float32")
    assert new.labels == ["A", old.labels[-1]] and list(new.featurizer.graph) == list(old.featurizer.graph)
    np.testing.assert_allclose(outputs(new)["entities_1"][0, 1], outputs(old)["entities_1"][0, -1], atol=1e-4)


@pytest.mark.parametrize(
    ("task", "options"), [("ner", {"head": "crf"}), *in_long_tier(("re", {"entity_types": True}), ("ee", {}))]
)
def test_each_head_gives_the_old_labels_their_old_scores(task, options, encoder, tmp_path):
    gplinker.train(
        task, RECORDS, encoder=encoder, out=tmp_path / "old", max_length=96, **OVERFIT | {"epochs": 3}, **options
    )
    gplinker.train(task, [NEW], encoder=tmp_path / "old", out=tmp_path / "new", **STILL)
    old, new = (Extractor.load(tmp_path / name, precision="float32") for name in ("old", "new"))
    assert new.config.max_length == 96 and len(new.labels) == len(old.labels) + 1
    before, after = outputs(old), outputs(new)
    for was, now in zip(old.config.heads, new.config.heads, strict=True):
        kept, name = [now.labels.index(label) for label in was.labels], was.name
        if was.kind == "crf":
            tags = [0, *(2 * label + step for label in kept for step in (1, 2))]
            pairs = [(after[f"{name}_0"][..., tags], before[f"{name}_0"])]
            pairs.append((after[f"{name}_1"][0][np.ix_(tags, tags)], before[f"{name}_1"][0]))
        elif was.kind == "pairs":
            pairs = [(after[f"{name}_2"][..., kept], before[f"{name}_2"])]
        else:
            pairs = [(after[f"{name}_0"], before[f"{name}_0"]), (after[f"{name}_1"][:, kept], before[f"{name}_1"])]
        for found, wanted in pairs:
            np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_resume_notices_another_encoder_or_flat_but_not_another_automatic_precision(
    encoder, tmp_path, monkeypatch, uncompiled, untrained
):
    moved = shutil.copytree(encoder, tmp_path / "encoder")
    same = {"train": RECORDS, "out": tmp_path / "out", "epochs": 1, "resume": True}
    monkeypatch.setattr("gplinker.training.run.best_precision", lambda: "float32")
    gplinker.train("ner", encoder=encoder, **same)
    monkeypatch.setattr("gplinker.training.run.best_precision", lambda: "bfloat16")
    gplinker.train("ner", encoder=moved, **same)
    assert ModelConfig.load(tmp_path / "out/config.json").training["trained_in"] == "float32"
    with pytest.raises(UserError, match="--overwrite"):
        gplinker.train("ner", encoder=moved, flat=True, **same)
    weights = bytearray((moved / "model.safetensors").read_bytes())
    weights[-4] ^= 1
    (moved / "model.safetensors").write_bytes(weights)
    with pytest.raises(UserError, match="--overwrite"):
        gplinker.train("ner", encoder=moved, **same)


def test_a_damaged_model_is_not_trained_further(tmp_path):
    folder = shutil.copytree(LEGACY.with_name("format1"), tmp_path / "old")
    (folder / "vocab.txt").write_bytes((folder / "vocab.txt").read_bytes()[:100])
    with pytest.raises(UserError, match=r"vocab\.txt is damaged"):
        gplinker.train("ner", [NEW], encoder=folder, out=tmp_path / "new")

"""Knowledge in the encoder, and pretraining, from the options to compiled prediction."""

import numpy as np
import pytest

import gplinker
from gplinker import Extractor
from gplinker.backend import tf
from gplinker.inputs.batches import pad
from gplinker.knowledge.graph import Graph
from gplinker.knowledge.vectors import EntityVectors
from gplinker.models.network import Network
from gplinker.models.pretrained import open_encoder
from gplinker.models.weights import read_layers
from gplinker.tools.pretrain import pretrain
from gplinker.training.corpus import Corpus
from gplinker.training.preparation import make_featurizer
from support import OVERFIT, assert_close, in_long_tier, read_lines, sample_vocab, settings_for

pytestmark = pytest.mark.slow

LETTERS = [
    token for token in sample_vocab() if "\u4e00" <= token[0] <= "\u9fff" and token not in "我们今天看到了和很好人物品"
]
KINDS = ["人", "物"]


def write_graph(path, names):
    path.write_text("".join(f"{name}\t{kind}\n" for name, kind in names.items()), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Random names in frames that say nothing of their label. Only the graph tells it."""
    rng = np.random.default_rng(0)
    names = {"".join(rng.choice(LETTERS[:30], 2, replace=False)): KINDS[rng.integers(2)] for _ in range(900)}
    records = []
    for name, kind in names.items():
        before = rng.choice(["我们看到了", "今天和", ""])
        entity = {"label": kind, "text": name, "start": len(before), "end": len(before) + 2}
        records.append({"text": f"{before}{name}很好。", "entities": [entity], "relations": [], "events": []})
    return names, write_graph(tmp_path_factory.mktemp("graph") / "terms.tsv", names), records[100:], records[:100]


@pytest.mark.parametrize("fusion", [None, "terms", "kbert", "ernie"])
def test_only_with_the_graph_are_unseen_names_labelled(fusion, corpus, encoder, tmp_path):
    names, graph, train, test = corpus
    options = {"knowledge": graph, "fusion": fusion} if fusion else {}
    extractor = gplinker.train(
        "ner", train=train, encoder=encoder, out=tmp_path, epochs=8, **OVERFIT | {"head_learning_rate": 3e-3}, **options
    )
    f1 = extractor.evaluate(test)["entities"]["f1"]
    print(fusion, f1)
    if not fusion:
        assert f1 < 0.65
        return
    assert f1 >= 0.9
    swapped = write_graph(tmp_path / "swapped.tsv", {name: KINDS[kind == "人"] for name, kind in names.items()})
    assert Extractor.load(tmp_path, knowledge=swapped).evaluate(test)["entities"]["f1"] <= 0.1


def test_an_empty_graph_and_new_aggregators_leave_the_encoder_as_it_was(encoder, tmp_path):
    def encoded(**settings):
        pretrained = open_encoder(encoder)
        featurizer = make_featurizer("ner", [], [], Corpus([]), pretrained, settings_for("ner", **settings))
        pretrained.load_into(network := Network(featurizer.config))
        batch = pad([featurizer.arrays(window) for [window] in featurizer.windows(["我们看到了北京", "北京"])])
        hidden, mask = network.encode({name: tf.constant(array) for name, array in batch.items()})
        return hidden[mask].numpy()

    Graph().save(tmp_path / "empty.spo")
    EntityVectors(["北京"], np.ones((1, 8))).save(tmp_path / "vectors.npz")
    plain, graph = encoded(), write_graph(tmp_path / "terms.tsv", {"北京": "物"})
    assert_close(encoded(knowledge=tmp_path / "empty.spo", fusion="kbert"), plain, 1e-6)
    assert_close(encoded(knowledge=graph), plain, 1e-6)
    assert_close(encoded(knowledge=graph, fusion="ernie", entity_vectors=tmp_path / "vectors.npz"), plain, 1e-6)
    assert np.abs(encoded(knowledge=graph, fusion="kbert") - plain).max() > 0.01


@pytest.mark.parametrize("options", [{"dea": True}, *in_long_tier({"masking": "staged"})])
def test_pretraining_learns_and_its_encoder_is_accepted(options, corpus, encoder, tmp_path, uncompiled, request):
    _, graph, train, _ = corpus
    pretrain(train=train, encoder=encoder, knowledge=graph, out=tmp_path / "pre", epochs=3, **OVERFIT, **options)
    losses = [line["loss"] for line in read_lines(tmp_path / "pre/metrics.jsonl")]
    assert losses[-1] < 0.7 * losses[0]
    fused = {"knowledge": graph, "fusion": "ernie"} if "dea" in options else {}
    request.getfixturevalue("untrained")
    gplinker.train("ner", train=train[:8], encoder=tmp_path / "pre", out=tmp_path / "ner", epochs=1, **fused)
    before, after = (read_layers(tmp_path / name / "model.h5") for name in ("pre", "ner"))
    for name in ["Embedding-Token", *["Aggregator-1"] * ("dea" in options)]:
        assert all((old == new).all() for (_, old), (_, new) in zip(before[name], after[name], strict=True))

"""A joint model's threshold only filters: it changes no item's score, label or arguments above it."""

import shutil
from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from gplinker import Extractor
from gplinker.core.config import Head, ModelConfig
from gplinker.core.records import offsets
from gplinker.decoding.joint.decoder import JointDecoder
from gplinker.decoding.joint.features import feature_numbers
from gplinker.decoding.joint.graph import UNTYPED, GraphSchema
from gplinker.decoding.scores import logit_of, probability
from gplinker.inputs.featurizer import Featurizer
from support import LEGACY, read_lines

TEXT = "字" * 24
LABELS = [
    {"entity": "A"},
    {"entity": UNTYPED},
    {"event": "E", "roles": ["x", "y"]},
    {"event": "F", "roles": ["x"]},
    {"role": "x", "fillers": ["A", UNTYPED]},
    {"role": "y", "fillers": ["A"]},
    {"relation": "r", "symmetric": False, "subjects": ["A"], "objects": ["A", UNTYPED]},
    {"relation": "s", "symmetric": False, "subjects": ["A", UNTYPED], "objects": [UNTYPED]},
]
FEATURES = len(feature_numbers(GraphSchema.from_labels(LABELS)))


def scores_of(record):
    scores = {(item["label"], offsets(item)): item["score"] for item in record["entities"]}
    for item in record["relations"]:
        scores[item["label"], offsets(item["subject"]), offsets(item["object"])] = item["score"]
    for event in record["events"]:
        key = event["label"], offsets(event["trigger"])
        scores[key] = event["score"]
        scores |= {(*key, span["role"], offsets(span)): span["score"] for span in event["arguments"]}
    return scores


def assert_only_filters(thresholds, records):
    """Scores are rounded, so an item with just the threshold's score may be on either side."""
    shown = [(threshold, scores_of(record)) for threshold, record in zip(thresholds, records, strict=True)]
    assert all(score >= threshold for threshold, scores in shown for score in scores.values())
    for (_, more), (threshold, fewer) in pairwise(shown):
        assert {key: score for key, score in more.items() if score > threshold}.items() <= fewer.items() <= more.items()


def random_arrays(rng, length, nodes):
    spans = np.array([(first, first + width) for width in (0, 1) for first in range(1, length - 1 - width)])
    nodes, arrays = min(nodes, len(spans)), []
    for _ in ("entities", "triggers"):
        logits = np.sort(rng.normal(0, 2, nodes))[::-1]
        arrays += [rng.permutation(spans)[:nodes], logits, rng.normal(0, 1, (nodes, 2))]
    relations, roles = rng.normal(-1, 3, (2, nodes, nodes, 2))
    relations[range(nodes), range(nodes)] = -np.inf
    return [*arrays, relations, roles, rng.normal(0, 1, FEATURES)]


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    nodes=st.sampled_from([4, 12]),  # 12 give more edges than a window of 16 may hold
    length=st.sampled_from([16, 32]),  # several windows, or one
    features=st.booleans(),
    flat=st.booleans(),
    boundaries=st.booleans(),
    percents=st.sets(st.integers(1, 99), min_size=2, max_size=4),
)
def test_the_threshold_only_filters_random_scores(seed, nodes, length, features, flat, boundaries, percents):
    arguments = {"features": FEATURES * features, "max_nodes": 128, "boundaries": boundaries}
    config = ModelConfig(
        "joint", [], [Head("graph", "graph", LABELS, arguments, {"beam_width": 3})], {}, {"lower_case": True}, length
    )
    config.flat = flat
    [windows] = Featurizer(config, ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "字"]).windows([TEXT])
    rng, decoder = np.random.default_rng(seed), JointDecoder(config)
    scored = [({"graph": random_arrays(rng, len(window.ids), nodes)}, window) for window in windows]
    thresholds = [percent / 100 for percent in sorted(percents)]
    records = [
        decoder.merge(TEXT, windows, [decoder(scores, window, logit_of(threshold)) for scores, window in scored])
        for threshold in thresholds
    ]
    assert_only_filters(thresholds, records)


def test_a_strong_role_lifts_an_untyped_entity_and_its_edges_stay_its_own():
    """Entities at 0 to 3: a sure one, a typed one, an untyped one, and padding. The second trigger does not pass."""
    head = Head("graph", "graph", LABELS, {"features": 0, "max_nodes": 128, "boundaries": True}, {"beam_width": 3})
    config = ModelConfig("joint", [], [head], {}, {"lower_case": True}, 32)
    [[window]] = Featurizer(config, ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "字"]).windows([TEXT])
    types, relations, roles = np.array([[0, -9], [-9, 0]]), np.full((4, 4, 2), -9.0), np.full((2, 4, 2), -9.0)
    relations[0, 2, 0], roles[0, 1:, 0], roles[1, :, 0] = 5, 2, 9
    entities = [np.arange(1, 5).repeat(2).reshape(4, 2), np.array([1, -1, -2, -np.inf]), types[[0, 0, 1, 1]]]
    triggers = [np.array([[9, 9], [11, 11]]), np.array([4, -1]), types[[0, 0]]]
    record = JointDecoder(config)({"graph": [*entities, *triggers, relations, roles]}, window, 0.0)
    assert scores_of(record) == {
        ("A", (0, 1)): probability(1),
        (UNTYPED, (2, 3)): probability(2),
        ("r", (0, 1), (2, 3)): probability(1),
        ("E", (8, 9)): probability(4),
        ("E", (8, 9), "x", (2, 3)): probability(2),
    }


def test_the_threshold_only_filters_a_saved_model(tmp_path):
    folder = shutil.copytree(LEGACY.with_name("format2") / "joint-ernie", tmp_path / "model")
    texts = [record["text"] for record in read_lines(folder / "expected.jsonl")]
    thresholds = [0.1, 0.3, 0.49, 0.5, 0.6, 0.9]
    swept = Extractor.load(folder, precision="float32", whole_texts=True).sweep(
        [*texts, "".join(texts * 2)], thresholds
    )
    for records in zip(*swept, strict=True):
        assert_only_filters(thresholds, records)
    assert len(scores_of(swept[0][-1])) > len(scores_of(swept[3][-1])) > len(scores_of(swept[-1][-1]))

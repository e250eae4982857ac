"""The graph head and its losses, without an encoder."""

from itertools import combinations_with_replacement

import numpy as np
import pytest

from gplinker.backend import tf
from gplinker.decoding.crf import TaggedScores
from gplinker.decoding.joint.features import feature_numbers
from gplinker.decoding.joint.graph import GraphSchema
from gplinker.decoding.joint.rivals import Rivals
from gplinker.inference.runtimes.compiled import ov
from gplinker.layers.crf import CRFTagger
from gplinker.layers.crf_spans import best_path_spans
from gplinker.layers.graph_classifiers import node_types
from gplinker.layers.graph_scorer import GraphScorer
from gplinker.losses.graph import global_loss, local_loss, with_wrong_nodes
from gplinker.losses.negatives import HARD_NEGATIVES, hard_negatives
from gplinker.models.heads import head_outputs

LABELS = {"entities": 3, "triggers": 2, "relations": 2, "roles": 3}


def inputs(lengths):
    hidden = np.random.default_rng(0).normal(size=(len(lengths), max(lengths), 8)).astype(np.float32)
    return hidden, np.arange(max(lengths)) < np.array(lengths)[:, None]


@pytest.fixture(autouse=True)
def seeded():
    tf.keras.utils.set_random_seed(0)


def test_traced_viterbi_finds_the_spans_of_the_numpy_one():
    lengths, layer = [30, 2, 3, 17], CRFTagger(3)
    hidden, mask = inputs(lengths)
    layer(hidden)
    layer.transitions.assign(np.random.default_rng(1).normal(size=(7, 7)) + 2 * np.eye(7))
    outputs = layer(hidden, mask=mask)
    for row, table in enumerate(best_path_spans(outputs).numpy()):
        cells, _ = TaggedScores([output[row].numpy() for output in outputs], lengths[row]).cells(-np.inf)
        assert np.argwhere(table > 0).tolist() == cells[:, 1:].tolist()


@pytest.mark.parametrize(("identifier", "boundaries"), [("efficient", True), ("standard", True), ("crf", False)])
def test_a_row_scores_the_same_alone_and_padded(identifier, boundaries):
    layer = GraphScorer(LABELS, [1], 5, identifier, max_nodes=4, boundaries=boundaries)
    layer = GraphScorer.from_config(layer.get_config())
    hidden, mask = inputs([20, 9])
    padded, alone = layer(hidden, mask=mask), layer(hidden[1:, :9], mask=mask[1:, :9])
    assert padded[0].shape == (2, 4, 2) and len(padded) == 9
    entities, triggers = (int(np.isfinite(alone[index]).sum()) for index in (1, 4))
    parts = [np.s_[:entities]] * 3 + [np.s_[:triggers]] * 3 + [np.s_[:entities, :entities], np.s_[:triggers, :entities]]
    for part, one, other in zip(parts, padded, alone, strict=False):
        np.testing.assert_allclose(one[1][part], other[0][part], atol=1e-5)
    assert entities and np.min(alone[0][0, :entities]) >= 1 and np.max(alone[0][0, :entities]) <= 7


def test_openvino_keeps_positions_past_256_exact_in_its_default_precision():
    layer, (hidden, _) = GraphScorer(LABELS), inputs([500])
    table = layer(hidden) and layer.finders["entities"](hidden)[0, 0].numpy()
    traced = tf.function(lambda x: layer(x)[:2]).get_concrete_function(tf.TensorSpec([None, None, 8]))
    spans, logits = ov.compile_model(ov.convert_model(traced), "CPU")(hidden).to_tuple()[:2]
    assert spans.max() > 256
    np.testing.assert_allclose(logits[0], table[tuple(spans[0].T)], atol=0.15)


@pytest.mark.parametrize("identifier", ["efficient", "standard"])
def test_wrong_nodes_are_the_likeliest_other_spans_and_follow_the_gold_ones(identifier):
    lengths, layer = [9, 4], GraphScorer(LABELS, identifier=identifier)
    (hidden, mask), gold = inputs(lengths), [[(2, 1, 1), (0, 3, 5)], [(1, 1, 2), (-1, -1, -1)]]
    finder = layer(hidden) and layer.finders["entities"]
    untyped = np.minimum(gold, [0, 9, 9]).astype(np.int32)
    rows = with_wrong_nodes(np.int32(gold), hard_negatives(head_outputs(finder, hidden, mask), untyped, hidden, mask))
    logits = np.float32([[[0, 1, 0]] * rows.shape[1]] * 2)
    types = node_types(tf.constant(logits), rows[..., 1:], rows[..., 0]).numpy()
    for row, table in enumerate(finder(hidden, mask=mask).numpy()[:, 0]):
        right = [node for node in gold[row] if node[0] >= 0]
        others = set(combinations_with_replacement(range(1, lengths[row] - 1), 2)) - {node[1:] for node in right}
        wrong = [(-1, *span) for span in sorted(others, key=table.__getitem__, reverse=True)[:HARD_NEGATIVES]]
        padding = [(-1, -1, -1)] * (rows.shape[1] - len(right + wrong))
        assert list(map(tuple, rows[row].numpy().tolist())) == right + wrong + padding
        assert np.nonzero(types[row])[1].tolist() == [node[0] for node in right] + [1] * len(wrong)


def test_losses_of_a_worked_example():
    """One event and two people, and a padding node. Gold gives them roles 0 and 1; the logits give both role 0."""
    both, one = frozenset({0, 1}), frozenset({0})
    schema = GraphSchema(["person"], ["sale"], [], ["buyer", "seller"], [], [], [], [both], [one, one])
    numbers = feature_numbers(schema)
    weights = tf.Variable([-0.5 * (feature == (4, 0)) for feature in numbers])
    roles = tf.Variable([[[[9.0, -9.0], [2.0, -3.0], [-1e4, -1e4]]]])
    truth = {"entities": [[[1], [1], [0]]], "triggers": [[[1]]], "roles": [[[[1, 0], [0, 1], [0, 0]]]]}
    truth = {kind: tf.constant(table, tf.float32) for kind, table in truth.items()}
    with tf.GradientTape() as tape:
        logits = {"entities": tf.zeros([1, 3, 1]), "triggers": tf.zeros([1, 1, 1]), "roles": roles * 1}
        loss = global_loss(logits, truth, weights * 1, Rivals(schema))
    lead = 2 + 3 - 0.5
    assert loss.numpy() == pytest.approx([lead + (lead + 2)])  # the searched rival has a margin for two edges
    to_weights, to_roles = tape.gradient(loss, [weights, roles])
    assert to_roles is None
    moved = {feature: slope for feature, slope in zip(numbers, to_weights.numpy(), strict=True) if slope}
    assert moved == {(4, 0): 2, (2, 0, 0, 2): 2, (3, 0, 0): 2, (2, 0, 0, 1): -2, (2, 0, 1, 1): -2, (3, 1, 0): -2}
    assert local_loss(logits, truth).numpy() == pytest.approx([np.logaddexp(0, [-9, -9, 2, 3]).sum()])

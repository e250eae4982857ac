import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gplinker.knowledge.graph import Graph
from gplinker.knowledge.tree import SPARE_TOKENS, SentenceTree

TEXT = "Tim Cook is visiting Beijing now"
TRIPLES = [("Cook", "CEO", "Apple"), ("Beijing", "capital", "China"), ("Beijing", "isa", "City")]
T = {0, 1, 2, 5, 6, 7, 12, 13}
EXAMPLE = [  # K-BERT's worked example, with a [SEP]: token, soft position, what it sees
    ("[CLS]", 0, T),
    ("tim", 1, T),
    ("cook", 2, T | {3, 4}),
    ("ceo", 3, {2, 3, 4}),
    ("apple", 4, {2, 3, 4}),
    ("is", 3, T),
    ("visiting", 4, T),
    ("beijing", 5, T | {8, 9, 10, 11}),
    ("capital", 6, {7, 8, 9}),
    ("china", 7, {7, 8, 9}),
    ("isa", 6, {7, 10, 11}),
    ("city", 7, {7, 10, 11}),
    ("now", 6, T),
    ("[SEP]", 7, T),
]


@pytest.fixture(scope="session")
def grow(tokenizer, window_of):
    def grow(triples=TRIPLES, text=TEXT, max_position=512, **options):
        tree = SentenceTree(Graph(triples), tokenizer, max_position=max_position, **options)(window_of(text))
        words = [tokenizer.vocab[token] for token in tree["tokens"]]
        return tree | {"words": words, "sees": [set(np.flatnonzero(row)) for row in tree["visible"]]}

    return grow


def test_the_worked_example(grow):
    tree = grow(predicates=True)
    assert list(zip(tree["words"], tree["positions"], tree["sees"], strict=True)) == EXAMPLE
    assert tree["text_index"].tolist() == sorted(T)
    assert [tree[name].dtype for name in ("tokens", "positions", "text_index", "visible")] == [np.int32] * 3 + [bool]


def test_every_token_of_a_mention_sees_its_branch(grow):
    sees = grow([("Tim Cook", "CEO", "Apple"), *TRIPLES], predicates=True)["sees"]
    assert sees[1:5] == [T | {3, 4}, T | {3, 4}, {1, 2, 3, 4}, {1, 2, 3, 4}]


def test_by_default_a_branch_is_the_object_and_there_are_two(grow):
    tree = grow([*TRIPLES[:2], ("Beijing", "in", "China"), TRIPLES[2], ("Beijing", "likes", "Apple")])
    assert " ".join(tree["words"]) == "[CLS] tim cook apple is visiting beijing china city now [SEP]"
    assert tree["positions"].tolist() == [0, 1, 2, 3, 3, 4, 5, 6, 6, 6, 7]


def test_ablations_change_one_thing_each(grow):
    whole, hard, open_ = grow(), grow(soft_positions=False), grow(visible_matrix=False)
    assert hard["positions"].tolist() == list(range(11)) and hard["sees"] == whole["sees"]
    assert open_["visible"].all() and open_["positions"].tolist() == whole["positions"].tolist()


def test_an_empty_graph_gives_the_plain_inputs(grow, window_of):
    tree = grow([])
    assert tree["tokens"].tolist() == window_of(TEXT).ids.tolist()
    assert tree["positions"].tolist() == tree["text_index"].tolist() == list(range(8))
    assert tree["visible"].shape == (8, 8) and tree["visible"].all()


def test_first_branches_come_before_second_ones(grow):
    words = grow([("Tim", "type", "drug"), ("Tim", "type", "city")], "Tim " * 100)["words"]
    assert (words.count("drug"), words.count("city")) == (100, 2 + SPARE_TOKENS)


WORDS = st.sampled_from(["tim", "cook", "北", "京", "ab"])
PHRASES = st.lists(WORDS, min_size=1, max_size=30).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(PHRASES, st.lists(st.tuples(WORDS, WORDS, PHRASES), max_size=8), st.integers(0, 9), st.booleans())
def test_text_stays_whole_and_sizes_are_bounded(grow, window_of, text, triples, spare, soft):
    ids = window_of(text).ids
    tree = grow(triples, text, len(ids) + spare, soft_positions=soft)
    index, visible = tree["text_index"], tree["visible"]
    assert tree["tokens"][index].tolist() == ids.tolist()
    assert tree["positions"][index].tolist() == (list(range(len(ids))) if soft else index.tolist())
    assert len(tree["tokens"]) <= 2 * len(ids) + SPARE_TOKENS and tree["positions"].max() < len(ids) + spare
    assert (visible == visible.T).all() and visible.diagonal().all() and visible[np.ix_(index, index)].all()
    assert visible[0].sum() == len(ids)

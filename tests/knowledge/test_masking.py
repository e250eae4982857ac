import numpy as np
import pytest

from gplinker.knowledge.graph import Graph
from gplinker.knowledge.masking import SpanMasker

PHRASES = ["我们", "在", "北京大学", "研究", "头痛", "，", "Tim", "Cook", "is", "cooking", "Straße", "now", "。"]
TEXT = "我们在北京大学研究头痛，Tim Cook is cooking Straße now。"
GRAPH = Graph([("研究头痛", "type", "x"), ("Tim Cook", "type", "x")])


def sample(masker, window, level, count=3000):
    rng = np.random.default_rng(0)
    ids, targets = zip(*(masker.mask(window, level, rng) for _ in range(count)), strict=True)
    return np.array(ids), np.array(targets)


def spans_chosen_together(window, targets):
    chosen = targets[:, 1:-1] >= 0
    cuts = [0, *(np.flatnonzero((chosen[:, 1:] != chosen[:, :-1]).any(0)) + 1)]
    return [
        window.span(first + 1, last)["text"] for first, last in zip(cuts, [*cuts[1:], chosen.shape[1]], strict=True)
    ]


@pytest.mark.parametrize("level", ["token", "phrase", "entity"])
def test_rates(tokenizer, window_of, level):
    window = window_of(TEXT)
    ids, targets = sample(SpanMasker(tokenizer, GRAPH), window, level)
    chosen, true = targets >= 0, np.broadcast_to(window.ids, ids.shape)
    assert ids.dtype == targets.dtype == np.int32 and not chosen[:, [0, -1]].any()
    assert (targets[chosen] == true[chosen]).all() and (ids[~chosen] == true[~chosen]).all()
    assert chosen[:, 1:-1].mean() == pytest.approx(0.15, abs=0.01)
    masked, kept = ids[chosen] == tokenizer.mask_id, ids[chosen] == true[chosen]
    assert [masked.mean(), kept.mean()] == pytest.approx([0.8, 0.1], abs=0.015)
    assert ids[chosen].min() == tokenizer.mask_id  # the other special tokens come before it


def test_spans_are_chosen_whole(tokenizer, window_of):
    window, masker = window_of(TEXT), SpanMasker(tokenizer, GRAPH)
    spans = {
        level: spans_chosen_together(window, sample(masker, window, level, 1000)[1])
        for level in ("token", "phrase", "entity")
    }
    assert len(spans["token"]) == len(window.starts)
    assert spans["phrase"] == PHRASES
    assert spans["entity"] == [*PHRASES[:3], "研究头痛", "，", "Tim Cook", *PHRASES[8:]]


@pytest.mark.parametrize(("text", "rate"), [(TEXT, 0.5), ("Tim Cook", 0.15), ("Tim Cook is now", 0.3)])
def test_mentions_are_preferred_within_the_budget(tokenizer, window_of, text, rate):
    window = window_of(text)
    targets = sample(SpanMasker(tokenizer, GRAPH), window, "entity")[1]
    assert (targets == tokenizer.vocab.index("tim")).any(1).mean() == pytest.approx(rate, abs=0.03)


def test_without_a_graph_entities_are_phrases(tokenizer, window_of):
    window, masker = window_of("Tim is now " + TEXT, slice(3, None)), SpanMasker(tokenizer, None)
    assert spans_chosen_together(window, sample(masker, window, "entity", 300)[1]) == PHRASES

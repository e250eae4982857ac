"""The choice of a threshold, on scores and labels that are made to order."""

import random
from types import SimpleNamespace

import pytest

from gplinker.core.config import ModelConfig
from gplinker.core.records import empty_record
from gplinker.training.validation import labelling_threshold, validate

NAME = {"label": "A", "text": "a", "start": 0, "end": 1}


def model_and_dev(cases):
    """Each case is a text with one candidate: its score, and whether it is right. The model's own threshold is 0.2."""

    def records(holds):
        return [empty_record("a") | {"entities": [NAME] * holds(*case)} for case in cases]

    model = SimpleNamespace(
        config=ModelConfig("ner", ["A"], [], {}, {"lower_case": True}, 8),
        threshold=0.2,
        sweep=lambda _, levels: [records(lambda score, _, level=level: score > level) for level in levels],
    )
    return model, records(lambda _, is_right: is_right)


def chosen(cases, **options):
    return validate(*model_and_dev(cases), tune=True, **options)


def candidates(score, right, wrong):
    return [(score, True)] * right + [(score, False)] * wrong


@pytest.mark.parametrize(
    ("low", "missed", "floored", "f1"),
    [
        ((60, 140), 250, 0.2, 300 / 710),
        ((60, 140), 700, 0.15, 300 / 1160),
        ((60, 140), 1600, 0.1, 420 / 2260),
        ((150, 50), 100, 0.1, 600 / 850),  # far too many of the low scores are right for it to be chance
    ],
)
def test_a_model_that_trains_on_keeps_a_threshold_near_half_its_f1(low, missed, floored, f1):
    cases = candidates(0.9, 150, 100) + candidates(0.12, *low) + candidates(0.07, 0, 900) + candidates(0, missed, 0)
    assert chosen(cases)["threshold"] == 0.1
    scores = chosen(cases, floored=True)
    assert (scores["threshold"], scores["f1"]) == (floored, pytest.approx(f1))


def test_the_floor_costs_calibrated_scores_nothing_and_raises_no_threshold_above_the_models_own():
    rng = random.Random(0)
    for skew in (0.3, 1, 3):
        cases = [(score, rng.random() < score) for score in (rng.betavariate(0.4, 4 * skew) for _ in range(8000))]
        assert chosen(cases, floored=True)["f1"] == pytest.approx(chosen(cases)["f1"], abs=0.005)
    assert chosen(candidates(0.9, 300, 0), floored=True)["threshold"] == 0.2


@pytest.mark.parametrize(
    ("cases", "threshold"),
    [
        ([], 0.2),
        (candidates(0.9, 100, 300), 0.2),  # too many never raise it
        (candidates(0.9, 60, 31) + candidates(0.12, 40, 0), 0.2),  # 91 for 100 may be chance
        (candidates(0.9, 60, 20) + candidates(0.12, 5, 15) + candidates(0.07, 35, 0), 0.1),
        (candidates(0.9, 10, 0) + candidates(0, 90, 0), 0.05),
    ],
)
def test_raw_text_is_labelled_at_the_highest_threshold_that_finds_as_many_items_as_there_are(cases, threshold):
    assert labelling_threshold(*model_and_dev(cases)) == threshold

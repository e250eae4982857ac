"""Swapped names and joined texts."""

import json
import random
from collections import Counter
from itertools import batched, pairwise
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from gplinker import read_records
from gplinker.core.config import ModelConfig
from gplinker.core.records import offsets, spans_of
from gplinker.data import sample
from gplinker.data.reading import parse_record
from gplinker.inputs.documents import crossing_share, joined
from gplinker.inputs.featurizer import Featurizer
from gplinker.tools.students.lessons import half_joined
from gplinker.training.augmentation import Augmenter
from gplinker.training.examples import make_examples
from gplinker.training.joining import Joiner
from support import sample_vocab, settings_for

RECORDS = list(read_records(sample.DEV))
LENGTHS = [len(record["text"]) + 2 for record in RECORDS]
CONFIG = ModelConfig("re", [], [], {}, {"lower_case": True}, 128, unit="window")
AUGMENT = Augmenter(RECORDS, CONFIG, settings_for("re"))


def on_topic(topic, number):
    link = {"label": "A", "subject": f"T{topic}", "object": f"N{number}"}
    return parse_record({"text": f"T{topic} has N{number}", "relations": [link]})


@given(st.integers(0, 10**6), st.integers(0, 52))
def test_varied_records_keep_exact_offsets_and_every_label(step, first):
    indices, joiner = range(first, first + 8), Joiner(dict(enumerate(RECORDS)), LENGTHS, 128)
    before, varied = json.dumps(RECORDS), AUGMENT(indices, joiner, step)
    assert json.dumps(RECORDS) == before and varied == AUGMENT(indices, joiner, step)
    for record in varied:
        assert all(record["text"][slice(*offsets(span))] == span["text"] for span in spans_of(record))
    assert crossing_share(varied, ["relations", "events"]) == 0
    with patch("gplinker.training.joining.RELATED_RATE", 0):  # so that no text gives way to another
        same = AUGMENT(indices, joiner, step)
    for section in ("entities", "relations", "events"):
        assert [item["label"] for item in joined(same)[section]] == [
            item["label"] for index in indices for item in RECORDS[index][section]
        ]


@given(st.integers(0, 10**6), st.lists(st.integers(0, len(RECORDS) - 1), unique=True, max_size=8), st.integers(60, 200))
def test_groups_fit_a_window_and_fill_it(seed, indices, room):
    groups = Joiner(dict(enumerate(RECORDS)), LENGTHS, room)(indices, random.Random(seed))
    assert sum(map(len, groups)) == len(indices)
    assert all(len(joined(RECORDS[index] for index in group)["text"]) + 2 <= room for group in groups)
    for group, following in pairwise(groups):
        assert sum(LENGTHS[index] for index in [*group, following[0]]) > room


def test_neighbours_often_share_a_topic_and_all_texts_are_seen_about_as_often():
    joiner, rng = (
        Joiner({number: on_topic(number // 10, number) for number in range(200)}, [6] * 200, 22),
        random.Random(0),
    )
    batches = [batch for _ in range(100) for batch in batched(rng.sample(range(200), 200), 8, strict=True)]
    groups = [group for batch in batches for group in joiner(batch, rng)]
    shared = [first // 10 == second // 10 for group in groups for first, second in pairwise(group)]
    assert 0.25 < sum(shared) / len(shared) < 0.4  # half of the names are in one text only; by chance it is 0.05
    seen = Counter(index for group in groups for index in group)
    assert len(seen) == 200 and 75 < min(seen.values()) <= max(seen.values()) < 125


def test_a_held_out_text_is_never_joined_in():
    records, texts = [on_topic(0, number) for number in range(8)], []
    augment = Augmenter(records, CONFIG, settings_for("re", epochs=1))
    examples = make_examples(
        records[:4], Featurizer(CONFIG, sample_vocab()), lambda record, *_: texts.append(record["text"]) or {}, augment
    )
    for step in range(30):
        examples.batch([0, 1], step)
    assert {word.rstrip(".") for text in texts for word in text.split()} == {"T0", "has", "N0", "N1", "N2", "N3"}


def test_a_student_reads_half_of_its_copies_in_full_windows_on_one_topic():
    records = [on_topic(number % 20 // 2, number) for number in range(400)]
    student = Featurizer(CONFIG, sample_vocab())
    found = half_joined(records, student, seed=0)
    assert found[:200] == records[::2] and sum(len(record["relations"]) for record in found) == 400
    assert all(len(windows) == 1 for windows in student.windows([record["text"] for record in found]))
    pairs = [pair for record in found for pair in pairwise(link["subject"]["text"] for link in record["relations"])]
    assert len(pairs) > 150 and sum(first == second for first, second in pairs) > 0.25 * len(pairs)  # 0.1 by chance

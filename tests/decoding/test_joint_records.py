"""From records to labels, constraints and targets, and back through the decoder, with no network."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gplinker.core.config import ModelConfig
from gplinker.core.errors import UserError
from gplinker.core.records import empty_record, offsets, span_at
from gplinker.decoding.joint.annotations import Annotations
from gplinker.decoding.joint.coordination import distributive_roles, split_event
from gplinker.decoding.joint.decoder import JointDecoder, _warn_of_cap
from gplinker.decoding.joint.explain import strongest_features
from gplinker.inputs.featurizer import Featurizer
from gplinker.metrics.oneie import oneie_scores
from gplinker.tasks import joint
from gplinker.training.corpus import Corpus
from gplinker.training.upper_bound import upper_bound_scores
from support import settings_for

TEXT = "字" * 200


def span(start, width=1, **more):
    return span_at(TEXT, start, start + width) | more


def record(entities=(), relations=(), events=()):
    return {
        "text": TEXT,
        "entities": [span(start, label=label) for start, label in entities],
        "relations": [{"label": label, "subject": span(a), "object": span(b)} for a, label, b in relations],
        "events": [
            {"label": label, "trigger": span(start), "arguments": [span(at, role=role) for at, role in arguments]}
            | {"score": 1.0}
            for start, label, arguments in events
        ],
    }


GOLD = record([(0, "PER"), (2, "ORG"), (4, "GPE")], [(0, "works", 2)], [(1, "Hire", [(0, "Person"), (2, "Employer")])])
PATTERNS = {
    "event_role": {"Hire": ["Person", "Employer", "Time"], "Unseen": ["Person"]},
    "role_entity": {"Person": ["PER"], "Employer": ["ORG", "GPE", "FAC"]},
    "relation_entity": {"works": ["PER", "ORG"]},
}


def featurizer_for(records, length=256, **options):
    heads = joint.heads([], Corpus(records), settings_for("joint", **options))
    config = ModelConfig("joint", [], heads, {}, {"lower_case": True}, length, symmetric=options.get("symmetric", []))
    return Featurizer(config, ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "字"])


def pattern_folder(folder, **changed):
    for name, content in (PATTERNS | changed).items():
        (folder / f"{name}.json").write_text(json.dumps(content, indent=1), encoding="utf-8-sig")
    return folder


def test_constraints_are_learned_with_direction():
    assert featurizer_for([GOLD]).config.heads[0].labels[3:] == [
        {"event": "Hire", "roles": ["Employer", "Person"]},
        {"role": "Employer", "fillers": ["ORG"]},
        {"role": "Person", "fillers": ["PER"]},
        {"relation": "works", "symmetric": False, "subjects": ["PER"], "objects": ["ORG"]},
    ]


def test_pattern_files_replace_learned_constraints(tmp_path):
    other = record([(0, "PER"), (4, "GPE")], [(0, "works", 4)])
    featurizer = featurizer_for([GOLD, other], patterns=pattern_folder(tmp_path))
    labels = featurizer.config.heads[0].labels
    assert labels[4]["fillers"] == ["GPE", "ORG"] and labels[6]["subjects"] == labels[6]["objects"] == ["ORG", "PER"]
    assert upper_bound_scores([GOLD, other], featurizer, joint.targets)["relations"]["recall"] == 0.5


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"role_entity": {"Person": "PER"}}, r"role_entity.json, line 1: expected an object"),
        ({"event_role": {"hire": ["Person"]}}, r"event_role.json allows nothing .* for Hire"),
    ],
)
def test_bad_pattern_files_are_named(tmp_path, changed, message):
    with pytest.raises(UserError, match=message):
        featurizer_for([GOLD], patterns=pattern_folder(tmp_path, **changed))


def test_mistaken_options_are_refused(tmp_path):
    triggerless = empty_record(TEXT) | {"events": [GOLD["events"][0] | {"trigger": None}]}
    for records, options, message in [
        ([GOLD], {"symmetric": ["knows"]}, "--symmetric knows is not a relation .* has works"),
        ([GOLD], {"patterns": tmp_path}, "cannot read .*relation_entity.json"),
        ([GOLD], {"xla": True}, "--xla cannot"),
        ([triggerless], {}, "train ee"),
    ]:
        with pytest.raises(UserError, match=message):
            featurizer_for(records, **options)
    with pytest.raises(UserError, match="no global features"):
        strongest_features(featurizer_for([GOLD], global_features=False).config, [], 5)


def test_what_a_graph_cannot_hold_is_counted():
    gold = record(
        [(0, "A"), (0, "B")], [(0, "r", 0)], [(1, "E", [(0, "x")]), (1, "E", [(2, "x")]), (1, "F", [(3, "x")])]
    )
    gold["events"][0]["arguments"] += [
        span(5, role="cause", is_event=True),
        {"role": "stage", "text": "a", "start": None},
    ]
    found = Annotations.of(gold)
    assert found.roles == {((1, 2), (0, 1), "x"), ((1, 2), (2, 3), "x")} and not found.relations
    assert found.unfit == {
        "entities with a second type": 1,
        "relations of an entity with itself": 1,
        "events on the trigger of an event of another type": 1,
        "arguments that are themselves events": 1,
        "arguments that are no span of the text": 1,
    }


def resigning(people, posts=()):
    """One event for each person, all on one trigger, at one firm and with two witnesses."""
    shared = [(90, "firm"), (92, "witness"), (94, "witness")]
    own = [[(person, "person"), *[(post, "post") for post in posts[n : n + 1]]] for n, person in enumerate(people)]
    return record(events=[(99, "Resign", [*arguments, *shared]) for arguments in own])


@pytest.mark.parametrize(
    "gold",
    [
        resigning([0]),
        resigning([0, 2, 4]),
        resigning([0, 2], [10, 12]),  # respectively
        resigning([0, 2], [10, 10]),
        resigning([2, 4, 12], [0, 0, 10]),  # the nearest
    ],
)
def test_events_that_share_a_trigger_come_apart_as_in_the_training_data(gold):
    featurizer = featurizer_for([resigning([0, 4], [2, 6])])
    assert featurizer.config.heads[0].options["distributive"] == {"Resign": ["person", "post"]}
    assert upper_bound_scores([gold], featurizer, joint.targets)["events"]["f1"] == 1


def test_a_role_that_the_data_also_keeps_together_is_not_split():
    together = record(events=[(99, "Resign", [(0, "person"), (2, "person")])])
    assert distributive_roles([together, *[resigning([0, 2])] * 3]) == {}
    assert distributive_roles([together, *[resigning([0, 2])] * 4]) == {"Resign": ["person"]}
    assert not featurizer_for([resigning([0, 2])], recipe="original").config.heads[0].options["distributive"]


@given(st.sets(st.tuples(st.integers(0, 20), st.sampled_from("xyz")), max_size=8))
def test_splitting_loses_no_argument_and_repeats_no_event(arguments):
    [event] = record(events=[(99, "E", sorted(arguments))])["events"]
    parts = [{(span["start"], span["role"]) for span in part["arguments"]} for part in split_event(event, "xy")]
    assert set().union(*parts) == arguments and len(set(map(frozenset, parts))) == len(parts)


@st.composite
def graphs(draw):
    """Nested entities over the whole text, with edges short enough to fit a window of 40."""
    places = draw(
        st.lists(
            st.tuples(st.integers(0, 65).map(lambda n: 3 * n), st.integers(1, 2)), min_size=1, max_size=40, unique=True
        )
    )
    gold = empty_record(TEXT) | {"entities": [span(*place, label=f"T{draw(st.integers(0, 120))}") for place in places]}
    labels = st.lists(st.sampled_from("abc"), max_size=2, unique=True)
    for start in sorted({start for start, _ in places}):
        near = [span(*place) for place in places if 0 < place[0] - start <= 3]
        subject = span(*next(place for place in places if place[0] == start))
        for end in near:
            for label in draw(labels):
                ends = draw(st.permutations([subject, end]))
                gold["relations"].append({"label": label, "subject": ends[0], "object": ends[1]})
        arguments = [end | {"role": role} for end in near for role in draw(labels)]
        gold["events"].append({"label": draw(st.sampled_from("EF")), "trigger": span(start), "arguments": arguments})
    return gold


@given(graphs(), st.sampled_from([40, 256]))
def test_targets_decode_back_to_the_gold_across_windows(gold, length):
    symmetric = {relation["label"] for relation in gold["relations"]} & {"c"}
    metrics = upper_bound_scores([gold], featurizer_for([gold], length, symmetric=symmetric), joint.targets)
    assert {found["f1"] for found in metrics.values()} == {1}


def test_windows_that_disagree_on_a_type_leave_no_broken_edge():
    featurizer = featurizer_for([GOLD], 42)
    [windows] = featurizer.windows([TEXT])
    first = record([(28, "PER"), (37, "ORG")], [(28, "works", 37)], [(29, "Hire", [(28, "Person"), (37, "Employer")])])
    for label, relations, roles in [("ORG", 1, ["Person", "Employer"]), ("GPE", 0, ["Person"])]:
        parts = [first, record([(37, label)]), *[record()] * (len(windows) - 2)]
        merged = JointDecoder(featurizer.config).merge(TEXT, windows, parts)
        assert [entity["label"] for entity in merged["entities"]] == ["PER", label]
        assert len(merged["relations"]) == relations
        assert [span["role"] for span in merged["events"][0]["arguments"]] == roles


def nested(kind):
    """GOLD, with a second entity or trigger around the first."""
    if kind == "entities":
        return GOLD | {kind: [*GOLD[kind], span(0, 2, label="ORG")]}
    return GOLD | {kind: [*GOLD[kind], GOLD[kind][0] | {"trigger": span(1, 2)}]}


@pytest.mark.parametrize(
    ("gold", "options", "flat", "threshold"),
    [
        (GOLD, {}, True, 0.5),
        (GOLD | {"entities": [*GOLD["entities"], span(1, label="ORG")]}, {}, True, 0.5),  # an entity on a trigger
        (nested("entities"), {}, False, 0.5),
        (nested("events"), {"global_features": False}, False, 0.4),
        (nested("entities"), {"flat": True}, True, 0.5),
        (GOLD, {"flat": False}, False, 0.5),
    ],
)
def test_decoding_follows_the_data(gold, options, flat, threshold):
    assert joint.decoding(Corpus([gold]), settings_for("joint", **options)) == (flat, threshold)


@pytest.mark.parametrize("flat", [False, True])
def test_a_flat_model_keeps_the_likeliest_of_overlapping_nodes_and_only_its_edges(flat):
    featurizer = featurizer_for([GOLD], global_features=False)
    featurizer.config.flat, [[window]] = flat, featurizer.windows([TEXT])
    entities = [np.array([[5, 6], [6, 7], [7, 7]]), np.array([3.0, 2, 1]), np.log([[0.1, 0.1, 0.8]] * 3)]
    triggers = [np.array([[6, 6], [6, 8]]), np.array([2.0, 1]), np.zeros((2, 1))]
    edges = [np.full((3, 3, 1), -9.0), np.tile([-9.0, 9.0], (2, 3, 1))]
    decoded = JointDecoder(featurizer.config)({"graph": [*entities, *triggers, *edges]}, window, 0)
    places = [(4, 6), (6, 7)] if flat else [(4, 6), (5, 7), (6, 7)]
    assert list(map(offsets, decoded["entities"])) == places
    assert [offsets(event["trigger"]) for event in decoded["events"]] == [(5, 6), (5, 8)][: 2 - flat]
    assert all(list(map(offsets, event["arguments"])) == places for event in decoded["events"])


def test_near_copies_of_an_event_or_an_argument_are_left_out():
    featurizer = featurizer_for([GOLD])
    roles = [span(0, 2, role="Person", score=0.6), span(1, 2, role="Person", score=0.8)]
    roles += [span(1, 2, role="Employer", score=0.7), span(3, role="Person", score=0.6)]
    part = record() | {"entities": [span(*place, label="PER", score=0.9) for place in [(0, 2), (1, 2), (3, 1)]]}
    part["events"] = [
        {"label": "Hire", "trigger": span(start, 2), "arguments": list(roles), "score": score}
        for start, score in [(5, 0.8), (6, 0.9)]
    ]
    merged = JointDecoder(featurizer.config).merge(TEXT, featurizer.windows([TEXT])[0], [part])
    [event] = merged["events"]
    assert offsets(event["trigger"]) == (6, 8) and len(merged["entities"]) == 3
    assert {(found["role"], found["start"]) for found in event["arguments"]} == {
        ("Person", 1),
        ("Employer", 1),
        ("Person", 3),
    }


def test_a_flat_model_outputs_no_overlap_where_windows_meet():
    featurizer = featurizer_for([GOLD, record([(0, "PER")], events=[(1, "Fire", [(0, "Person")])])], 42)
    [windows] = featurizer.windows([TEXT])
    middle = (windows[1].start + windows[0].end) // 2
    parts = [record() for _ in windows]
    for part, start, label, score in [(parts[0], middle - 3, "Fire", 0.6), (parts[1], middle - 1, "Hire", 0.9)]:
        found = span(start, 4, score=score)
        part["entities"] = [found | {"label": "PER"}]
        arguments = [found | {"role": "Person"}]
        part["events"] = [{"label": label, "trigger": span(start, 4), "arguments": arguments, "score": score}]
    for flat, scores in [(False, [0.6, 0.9]), (True, [0.9])]:
        featurizer.config.flat = flat
        merged = JointDecoder(featurizer.config).merge(TEXT, windows, parts)
        assert [entity["score"] for entity in merged["entities"]] == scores
        assert [span["score"] for event in merged["events"] for span in event["arguments"]] == scores


def test_a_head_that_says_yes_to_everything_is_bounded(caplog):
    _warn_of_cap.cache_clear()  # it warns once in a process
    featurizer = featurizer_for([GOLD])
    [[window]], rng, nodes = featurizer.windows([TEXT]), np.random.default_rng(0), 128
    found = [np.arange(1, nodes + 1).repeat(2).reshape(-1, 2), np.ones(nodes)]
    shapes = [(nodes, 3), (nodes, 1), (nodes, nodes, 1), (nodes, nodes, 2)]
    types, events, relations, roles = (rng.random(shape) for shape in shapes)
    weights = np.zeros(featurizer.config.heads[0].arguments["features"])
    decoded = JointDecoder(featurizer.config)(
        {"graph": [*found, types, *found, events, relations, roles, weights]}, window, 0
    )
    assert 0 < len(decoded["relations"]) <= 8 * len(window.ids)
    assert "only the likeliest 128" in caplog.text


def test_metrics_follow_oneie():
    guess = record(
        [(0, "PER"), (2, "GPE"), (9, "(untyped)")],
        [(2, "works", 0)],
        [(1, "Fire", [(2, "Employer")]), (7, "Hire", [(0, "Person"), (2, "Person")]), (8, "Hire", [(0, "Person")])],
    )
    metrics = oneie_scores([GOLD], [guess])
    assert {name: (found["correct"], found["predicted"], found["gold"]) for name, found in metrics.items()} == {
        "entities": (1, 2, 3),
        "relations": (0, 1, 1),
        "Trig-I": (1, 3, 1),
        "Trig-C": (0, 3, 1),
        "Arg-I": (2, 3, 2),
        "Arg-C": (1, 3, 2),
    }
    assert oneie_scores([GOLD], [guess], ["works"])["relations"]["f1"] == 1

"""`data prelabel`, `data select` and `data audit`."""

import random
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gplinker import Extractor, UserError, read_records
from gplinker.cli import main
from gplinker.core.records import copied
from gplinker.data import sample
from gplinker.knowledge.graph import Graph
from gplinker.tools.labelling import select as selecting
from gplinker.tools.labelling.audit import audit
from gplinker.tools.labelling.select import select
from gplinker.training.prelabel import prelabel
from support import FEW, json_lines, read_lines, write_lines


def record(text, *entities):
    return {"text": text, "entities": [{"label": label, "text": name} for label, name in entities]}


@given(st.text("あいう", max_size=12), st.sets(st.text("あいう", min_size=1, max_size=3), min_size=1, max_size=4))
def test_prelabels_are_the_leftmost_longest_matches(text, terms):
    wanted, start = [], 0
    while start < len(text):
        length = max((len(term) for term in terms if text.startswith(term, start)), default=0)
        wanted += [(start, start + length)] * bool(length)
        start += length or 1
    [found] = prelabel([{"text": text}], Graph((term, "type", "名") for term in sorted(terms)))
    assert [(entity["start"], entity["end"]) for entity in found["entities"]] == wanted


def test_prelabelled_records_keep_their_keys_and_their_mark(tmp_path):
    (terms := tmp_path / "terms.csv").write_text("术语,类型\r\nCT,检查\r\ncook,job\r\n", encoding="utf-8-sig")
    texts = write_lines(tmp_path / "texts.jsonl", [{"id": 7, "text": "做ＣＴ。"}, {"text": "cooking"}, {"text": " "}])
    main(["data", "prelabel", str(texts), "--knowledge", str(terms), "--out", str(out := tmp_path / "out.jsonl")])
    first, *others = read_records(out)
    assert (first["id"], first["entities"]) == (7, [{"label": "检查", "text": "ＣＴ", "start": 1, "end": 3}])
    assert [(found["entities"], found["prelabelled"]) for found in others] == [([], True)] * 2
    main(["data", "convert", str(out), "--to", "label-studio", "--out", str(tasks := tmp_path / "tasks.json")])
    assert "检查" in tasks.read_text("utf-8") and "prelabelled" not in tasks.read_text("utf-8")


def test_a_match_is_no_single_ideograph_and_no_part_of_a_word():
    terms = Graph((term, "type", "名") for term in ["中", "美国", "华人", "杭州"])
    [found] = prelabel([{"text": "中美两国在中华人民共和国的杭州会谈，中方满意"}], terms)
    assert [entity["text"] for entity in found["entities"]] == ["杭州"]


def test_a_graph_gives_labels_only_by_its_types():
    facts = [("北京", "首都", "中国"), ("北京", "类别", "城市"), ("中国", "人口", "很多")]
    [found] = prelabel([{"text": "中国北京"}], Graph(facts))
    assert [(entity["label"], entity["text"]) for entity in found["entities"]] == [("城市", "北京")]
    with pytest.raises(UserError, match="has a type"):
        list(prelabel([{"text": "中国"}], Graph(facts[2:])))


def test_selection_covers_each_topic_and_drops_near_duplicates():
    topics = [
        "云帆科技今日宣布完成{}万元融资",
        "主队以{}分的优势赢得了决赛",
        "The clinic treated {} patients last week",
    ]
    texts = [{"text": topic.format(n) + mark} for topic in topics for n in range(30) for mark in "。!"]
    chosen = select(texts, 10)
    assert sorted(found["text"][:2] for found in chosen) == sorted(topic[:2] for topic in topics)
    assert len(select(texts, 10, exclude=[{"text": topics[0].format(999)}])) == 2
    assert select(random.Random(0).sample(texts, len(texts)), 10) == chosen


def test_selection_streams_in_flat_memory(monkeypatch):
    monkeypatch.setattr(selecting, "POOL", 50)

    def peak(count):
        rng = random.Random(0)
        tracemalloc.start()
        select(({"text": "".join(chr(rng.randrange(0x4E00, 0x5000)) for _ in range(8))} for _ in range(count)), 5)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(10_000) < 1.5 * peak(500)


@pytest.mark.slow
def test_with_a_model_the_uncertain_texts_come_first(entity_model):
    model, texts = Extractor.load(entity_model), [{"text": found["text"]} for found in read_lines(sample.DEV)]

    def doubt(records):
        found = model.predict([record["text"] for record in records], 0.05)
        return sum(item["score"] * (1 - item["score"]) for record in found for item in record["entities"])

    chosen = select(texts, 8, model)
    assert doubt(chosen) > 1.5 * doubt(select(texts, 8))
    assert any(found["entities"] for found in chosen)


def test_the_audit_names_conflicts_gaps_and_edges_by_line(tmp_path, capsys):
    records = [record(f"周岚第{n}次去石桥银行", ("人", "周岚"), ("机构", "石桥银行")) for n in range(6)]
    records[1] = record("周岚去石桥银行", ("机构", "周岚"), ("机构", "石桥银行"))
    records[2] = record("周岚去石桥银行", ("机构", "石桥银行"))
    records[4] = record("周岚去石桥银行", ("人", "周岚"), ("机构", "石桥银"))
    path = write_lines(tmp_path / "train.jsonl", records)
    path.write_text("\n" + path.read_text("utf-8"), "utf-8")
    main(["data", "audit", str(path)])
    doubts = json_lines(capsys.readouterr().out)
    assert {
        (doubt["line"], doubt["kind"], doubt["suggested"]["label"], doubt["suggested"]["text"]) for doubt in doubts
    } == {
        (3, "conflict", "人", "周岚"),
        (4, "unlabelled", "人", "周岚"),
        (6, "edges", "机构", "石桥银行"),
    }
    assert [doubt["score"] for doubt in doubts] == sorted((doubt["score"] for doubt in doubts), reverse=True)


def test_two_labels_in_one_place_are_no_conflict(tmp_path):
    records = list(read_records(write_lines(tmp_path / "a.jsonl", [record("杭州", ("城市", "杭州"))] * 3)))
    for found in records:
        found["entities"].append(found["entities"][0] | {"label": "地点"})
    assert audit(records, [1, 2, 3]) == []


@pytest.mark.slow
def test_a_model_finds_a_changed_and_a_dropped_label(entity_model):
    records = [copied(found) for found in FEW]
    changed, dropped = records[0]["entities"][0], records[1]["entities"].pop()
    right, changed["label"] = changed["label"], "地点"
    doubts = audit(records, range(1, 9), Extractor.load(entity_model))
    first, second = (doubt for doubt in doubts if doubt["kind"] == "model")
    assert (first["line"], first["labelled"], first["suggested"]["label"]) == (1, changed, right)
    assert (second["line"], second["labelled"], second["suggested"]["text"]) == (2, None, dropped["text"])

"""Sentence ends, the units that a model reads, and text from PDFs."""

import json
import shutil
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gplinker import Extractor, read_records
from gplinker.core.config import ModelConfig
from gplinker.data import sample
from gplinker.data.reading import parse_record
from gplinker.inputs.documents import crossing_share
from gplinker.inputs.featurizer import Featurizer
from gplinker.inputs.sentences import sentence_ends
from gplinker.models.pretrained import open_encoder
from gplinker.training.corpus import Corpus
from gplinker.training.preparation import make_featurizer
from support import LEGACY, read_lines, sample_vocab, settings_for

RECORDS = list(read_records(sample.DEV))


def featurizer(unit, length=64):
    return Featurizer(
        ModelConfig("re", [], [], {}, {"lower_case": True, "fold": True}, length, unit=unit), sample_vocab()
    )


@pytest.mark.parametrize(
    "marked",
    [
        "他说：“好。”|她走了！|真的吗?|是的；对的",
        "他演过《喂！你好》（真的？是）。|云帆\n科技涨了3.5%。|",
        "标题\n\n|正文在这里",
        "第一句。|第二句。【详细】",
        "Dr. J. Li left the U.S. Army. |".replace(" |", "|") + " He is 3.5 m tall, e.g. on stilts!| Why?| 2 said so.",
        "It rained in Albany , Ga. , today .| then it stopped .| ( AP )",
        "` ` We won. ' '| Li asked ` ` Why ? ' ' and said `` Go . ''| then left",
    ],
)
def test_sentence_ends(marked):
    parts = marked.split("|")
    assert sentence_ends("".join(parts)) == [len("".join(parts[:count])) for count in range(1, len(parts))]


@given(st.text("北京ab 。！\n", max_size=120), st.integers(8, 40))
def test_sentence_windows_hold_every_token_and_no_sentence_end_inside(text, length):
    model = featurizer("sentence", length)
    [windows], [tokens] = model.windows([text]), model.tokenizer.encode([text])
    assert {start for window in windows for start in window.starts} == set(tokens.starts)
    assert not any(window.start < end < window.end for window in windows for end in sentence_ends(text))


@pytest.mark.parametrize(("unit", "counts"), [("sentence", [2, 30]), ("text", [1, 30]), ("window", [1, 2])])
def test_each_unit(unit, counts):
    assert [len(windows) for windows in featurizer(unit).windows(["北京。" * 2, "北京。" * 30])] == counts


def test_text_from_a_pdf_has_the_clean_texts_tokens():
    texts = ["赵青禾生于青岛，创办并执掌石桥银行A1.55%。", "赵⻘禾⽣于⻘岛，创办并执掌⽯\n桥银⾏Ａ１.\n５\n５％。"]
    [[clean], [extracted]] = featurizer("sentence").windows(texts)
    assert extracted.ids.tolist() == clean.ids.tolist() and extracted.span(14, 17)["text"] == "⽯\n桥银⾏"


def test_a_model_reads_sentences_unless_its_data_links_across_them(encoder):
    def config(records, **settings):
        return make_featurizer(
            "re", [], [], Corpus(records), open_encoder(encoder), settings_for("re", **settings)
        ).config

    link = {"label": "A", "subject": "周岚", "object": "杭州"}
    far = parse_record({"text": "周岚来了。" + "天气很好。" * 20 + "在杭州。", "relations": [link]})
    assert (crossing_share(RECORDS, ["relations"]), crossing_share([far], ["relations"])) == (0, 1)
    assert (config(RECORDS).unit, config(RECORDS, recipe="original").unit) == ("sentence", "text")
    wide = config([*RECORDS, far, far])
    assert (wide.unit, wide.max_length) == ("window", 112)  # wider than the encoder's 64 positions


@pytest.mark.slow
def test_a_saved_model_links_within_sentences_unless_texts_are_kept_whole(tmp_path):
    folder = shutil.copytree(LEGACY.with_name("format1"), tmp_path / "model")
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    (folder / "config.json").write_text(json.dumps(config | {"training": {"recipe": "default"}}))
    texts = [line["text"] for line in read_lines(LEGACY / "texts.jsonl")]
    documents = [first + second for first, second in pairwise(texts)]
    split, whole = (Extractor.load(folder, whole_texts=flag).predict(documents) for flag in (False, True))
    assert crossing_share(split, ["relations"]) == 0 < crossing_share(whole, ["relations"])

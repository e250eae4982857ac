"""The Extractor, its compiled form and its exports."""

import itertools
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gplinker import Extractor, UserError
from gplinker.core.records import empty_record, spans_of
from gplinker.inference.runtimes import cache
from gplinker.tools.export import export
from support import LEGACY, read_lines, without_scores, write_lines

pytestmark = pytest.mark.slow

TEXTS = [line["text"] for line in read_lines(LEGACY / "texts.jsonl")]


@pytest.fixture(scope="module")
def extractor(relation_model):
    return Extractor.load(relation_model, precision="float32")


def test_a_batch_gives_what_single_calls_give_in_order_from_any_thread(extractor):
    texts = ["", *TEXTS, " \n", "\u200b"]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(extractor.predict, texts))
    together = extractor.predict(iter(texts))
    assert without_scores(together) == without_scores(alone) and [record["text"] for record in together] == texts
    assert together[0] == empty_record("") and together[-2] == empty_record(" \n") and together[1]["relations"]


def test_other_keys_pass_through_and_old_labels_do_not(extractor):
    record = extractor.predict({"id": 7, "text": "天气很好。", "entities": ["stale"], "inferred_offsets": True})
    assert record == {"id": 7} | empty_record("天气很好。")


@given(st.lists(st.sampled_from([*TEXTS[:4], "İ", "rΣ", "😀", "\u200b", "e\u0301", "  ", "[SEP]", "˃ʍ˂"]), max_size=12))
def test_offsets_are_exact_on_any_string(extractor, parts):
    record = extractor.predict("".join(parts), threshold=0.2)
    assert record["text"] == "".join(parts)
    assert all(
        span["text"] and record["text"][span["start"] : span["end"]] == span["text"] for span in spans_of(record)
    )


def test_the_end_of_a_long_text_is_read(extractor):
    text = "".join(TEXTS) * 20
    assert max(relation["subject"]["end"] for relation in extractor.predict(text)["relations"]) > len(text) - 100


def test_the_threshold_is_on_the_scale_of_the_scores(extractor):
    low, high = extractor.sweep(TEXTS, [0.01, 0.999])
    kept = [[item for item in record["relations"] if item["score"] > 0.999] for record in low]
    assert kept == [record["relations"] for record in high] and kept != [record["relations"] for record in low]


def test_streaming_reads_a_bounded_way_ahead_and_keeps_results_before_a_failure(extractor):
    assert next(extractor.stream(itertools.cycle(TEXTS)))["text"] == TEXTS[0]
    stream = extractor.stream([*TEXTS, "京" * 1_000_001])
    assert len(list(itertools.islice(stream, len(TEXTS)))) == len(TEXTS)
    with pytest.raises(UserError, match="limit is 1,000,000"):
        next(stream)


@pytest.mark.parametrize("bad", [None, [None], [{"title": "x"}], "\ud800", b"bytes"])
def test_what_is_not_text_is_refused(extractor, bad):
    with pytest.raises(UserError):
        extractor.predict(bad)


def test_a_pickled_extractor_loads_once(extractor):
    first, second = (pickle.loads(pickle.dumps(extractor)) for _ in range(2))
    assert first is second and first.predict(TEXTS) == extractor.predict(TEXTS)


def test_a_read_only_folder_is_compiled_into_the_users_cache(relation_model, extractor, tmp_path, monkeypatch):
    folder = shutil.copytree(relation_model, tmp_path / "model", ignore=shutil.ignore_patterns("compiled"))
    monkeypatch.setattr(cache, "_user_cache", lambda: tmp_path / "cache")
    monkeypatch.setattr(os, "access", lambda path, mode: path != folder)  # root may write anywhere
    assert Extractor.load(folder, precision="float32").predict(TEXTS) == extractor.predict(TEXTS)
    assert not (folder / "compiled").exists() and list((tmp_path / "cache").rglob("model.xml"))


def test_prediction_needs_no_tensorflow_and_nothing_reports_usage(relation_model, tmp_path):
    script = """
import sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo", "urllib.Request") and print(event))
from gplinker import Extractor
assert Extractor.load(sys.argv[1]).predict(sys.argv[2])["relations"]
import openvino.tools.ovc.telemetry_utils as converter
assert "tensorflow" not in sys.modules and sys.modules["openvino_telemetry"] is None
assert "stub" in converter.tm.__name__
"""
    environment = {name: value for name, value in os.environ.items() if name != "CI"} | {"HOME": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, "-c", script, relation_model, TEXTS[0]], env=environment, capture_output=True
    )
    assert (result.returncode, result.stdout) == (0, b""), result.stderr
    assert not list(tmp_path.iterdir())  # OpenVINO's telemetry leaves an id in the home folder


@pytest.mark.parametrize("to", ["openvino", "savedmodel", "onnx"])
def test_an_export_predicts_the_same(relation_model, extractor, to, tmp_path):
    assert export(relation_model, tmp_path, to)["largest_difference"] < 1e-3
    assert without_scores(Extractor.load(tmp_path, precision="float32").predict(TEXTS)) == without_scores(
        extractor.predict(TEXTS)
    )
    assert to != "onnx" or os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    with pytest.raises(UserError, match="--overwrite"):
        export(relation_model, tmp_path, to)


def test_int8_reports_f1_before_and_after(relation_model, extractor, tmp_path):
    data = write_lines(tmp_path / "gold.jsonl", extractor.predict(TEXTS))
    report = export(relation_model, tmp_path / "int8", int8=str(data))
    assert report["f1_before"] == 1 and report["f1_after"] > 0.95
    assert 'element_type="i8"' in (tmp_path / "int8/model.xml").read_text()

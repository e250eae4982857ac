"""The manual's examples run as they are written, and its options and links exist."""

import argparse
import json
import re
import shlex
import shutil
from pathlib import Path

import huggingface_hub.constants
import pytest
from fastapi.testclient import TestClient

from gplinker import Extractor
from gplinker.cli import build_parser, main
from gplinker.data import sample
from gplinker.serving.batcher import Batcher
from gplinker.serving.server import create_app
from gplinker.tools.students import sizing
from gplinker.training.settings import DEFAULT_ENCODER
from support import LEGACY, in_long_tier, read_lines, write_lines

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")]
# In this order, since later pages use the models of earlier ones. tests/serving runs the server.
RUN = [
    "docs/training.md",
    "docs/prediction.md",
    "docs/bert4keras.md",
    "docs/joint.md",
    "docs/knowledge.md",
    "docs/jobs.md",
]


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.S | re.M)


def commands(code):
    lines = (shlex.split(line, comments=True) for line in code.splitlines() if line.startswith("gplinker "))
    return [words[1:] for words in lines if words[1] != "serve"]


def run_page(page):
    for language, code in blocks(page):
        if language == "python":
            exec(code, {})
        for words in commands(code):
            main(words)


@pytest.fixture
def workplace(encoder, tmp_path, monkeypatch):
    """A folder with the files that the examples name. The tiny encoder is cached under the default one's name."""
    cached = tmp_path / "hub" / f"models--{DEFAULT_ENCODER.replace('/', '--')}"
    shutil.copytree(encoder, cached / "snapshots" / "main")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(cached.parent))
    monkeypatch.chdir(tmp_path)
    records = [record for record in read_lines(sample.TRAIN) if record["events"] and record["relations"]][:8]
    for name in ("train.jsonl", "dev.jsonl"):
        write_lines(tmp_path / name, records)
    for name in ("terms.tsv", "more-terms.tsv"):
        (tmp_path / name).write_text("沈阳\t城市\n杭州\t城市\n", encoding="utf-8")
    shutil.copy(sample.NEW, "texts.txt")
    shutil.copy(LEGACY / "re.weights", "best_model.weights")
    shutil.copy(LEGACY / "re_schema.jsonl", "all_50_schemas")
    shutil.copytree(LEGACY / "encoder", "chinese_L-12_H-768_A-12")
    return tmp_path


@pytest.mark.parametrize("learns", [False, *in_long_tier(True)])
def test_the_manuals_examples_run(learns, workplace, request):
    if not learns:
        request.getfixturevalue("untrained")
    for page in [*RUN, "docs/serving.md"]:
        run_page(page)
    texts = sample.NEW.read_text(encoding="utf-8").split()
    assert [record["text"] for record in read_lines("records.jsonl")] == texts
    assert all(Path(made).exists() for made in ["own.h5", "runs/saved/saved_model.pb", "runs/joint", "report.html"])


def test_both_readmes_give_the_same_examples_and_they_run(workplace):
    english, chinese = (
        [re.sub(r" *#.*", "", code) for _, code in blocks(page)] for page in ("README.md", "README.zh.md")
    )
    assert english == chinese
    run_page("README.md")
    assert len(read_lines("records.jsonl")) == 4


def test_both_walkthroughs_give_the_same_commands_and_they_run(workplace, monkeypatch):
    assert blocks("docs/walkthrough.md") == blocks("docs/walkthrough.zh.md")
    monkeypatch.setattr(sizing, "speedup_of", lambda *_: 5.5)  # tests never depend on a clock
    main(["data", "convert", "train.jsonl", "--to", "label-studio", "--out", "corrected.json"])
    tasks = json.loads(Path("corrected.json").read_bytes())
    exported = [{"data": task["data"], "annotations": task["predictions"]} for task in tasks]
    Path("corrected.json").write_text(json.dumps(exported), encoding="utf-8")
    run_page("docs/walkthrough.md")
    assert (
        "城市" in Path("tasks.json").read_text("utf-8") and len(json.loads(Path("more-tasks.json").read_bytes())) == 4
    )
    model = Extractor.load("runs/fast")
    with Batcher(model) as batcher, TestClient(create_app(model, batcher), "http://localhost") as client:
        assert client.post("/predict", json={"texts": ["杭州"]}).json()["records"] == model.predict(["杭州"])


def options_of(parser):
    for action in parser._actions:
        yield from action.option_strings
        if isinstance(action, argparse._SubParsersAction):
            for inner in action.choices.values():
                yield from options_of(inner)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_options_and_links_exist(page):
    text = page.read_text(encoding="utf-8")
    known = set(options_of(build_parser()))
    known |= {
        name
        for script in ROOT.glob("benchmarks/*.py")
        for name in re.findall(r'"(--[\w-]+)"', script.read_text("utf-8"))
    }
    text = re.sub(r"^(pip|neo4j-admin) .*", "", text, flags=re.M)  # other programs have options of their own
    assert set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text)) <= known
    for target, anchor in re.findall(r"\]\(([\w./]+\.md)(?:#([\w-]+))?\)", text):
        headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(encoding="utf-8"), re.M)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
        ]

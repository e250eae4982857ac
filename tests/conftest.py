import logging
import os
import shutil
from collections import Counter

import pytest
from hypothesis import settings

import gplinker
from gplinker import Extractor
from support import FEW, LEGACY, OVERFIT, make_encoder

os.environ["HF_HUB_OFFLINE"] = "1"
# The models are tiny and each core has its own pytest worker, so more threads would only spin.
os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["TF_NUM_INTEROP_THREADS"] = "1"
settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """Files with many slow tests go first, so that no worker is left alone with one of them at the end."""
    slow = Counter(item.path for item in items if item.get_closest_marker("slow"))
    items.sort(key=lambda item: -slow[item.path])


@pytest.fixture(autouse=True)
def _logging_as_in_a_new_process():
    """Some libraries configure logging for the whole process, and a later test may look for a warning."""
    logging.disable(logging.NOTSET)
    for name in [name for name in logging.root.manager.loggerDict if name.startswith("gplinker")]:
        logging.getLogger(name).disabled = False


@pytest.fixture
def uncompiled(monkeypatch):
    """Training saves its files and returns None. For tests that do not predict: compiling is a third of a tiny run."""
    for name in ("_compile", "finish"):
        monkeypatch.setattr(f"gplinker.training.run.Run.{name}", lambda *_: None)


@pytest.fixture
def untrained(monkeypatch):
    """Training takes no gradient step. For tests that need no learning: tracing the gradients is half of a tiny run."""
    monkeypatch.setattr("gplinker.training.stepper.Stepper.step", lambda *_: 1.0)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """A tiny random BERT, as a Hugging Face folder, whose vocabulary covers the sample corpus."""
    return make_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def relation_model(tmp_path_factory):
    """A compiled copy of the tiny relation model that was saved in format 1."""
    folder = shutil.copytree(LEGACY.with_name("format1"), tmp_path_factory.mktemp("relation") / "model")
    Extractor.load(folder)
    return folder


@pytest.fixture(scope="session")
def entity_model(encoder, tmp_path_factory):
    """A tiny model that knows the entities of `FEW` by heart."""
    out = tmp_path_factory.mktemp("ner")
    gplinker.train("ner", train=FEW, encoder=encoder, out=out, epochs=60, batch_size=4, **OVERFIT)
    return out

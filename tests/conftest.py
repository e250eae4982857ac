import os

import pytest
from hypothesis import settings
from support import make_encoder

os.environ["HF_HUB_OFFLINE"] = "1"
settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """A tiny random BERT, as a Hugging Face folder, whose vocabulary covers the sample corpus."""
    return make_encoder(tmp_path_factory.mktemp("encoder"))

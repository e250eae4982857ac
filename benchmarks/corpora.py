"""The public corpora of the accuracy benchmark, and how each is split."""

import random
from dataclasses import dataclass
from pathlib import Path

from gplinker import Record, read_records
from gplinker.data import sample

CHINESE, ENGLISH = "google-bert/bert-base-chinese", "google-bert/bert-base-cased"
MIN_HELD_OUT = 150


@dataclass(frozen=True)
class Corpus:
    """File names are relative to the folder of the corpora. Several files are pooled and shuffled."""

    task: str
    encoder: str
    train: tuple[str | Path, ...]
    test: tuple[str | Path, ...]
    train_size: int | None = None
    test_size: int | None = None

    def split(self, folder: Path) -> tuple[list[Record], list[Record], list[Record]]:
        """The training, held-out and scored records. A scored text is never one of the others."""
        train = _pooled(folder, self.train)[: self.train_size]
        seen = {record["text"] for record in train}
        test = [record for record in _pooled(folder, self.test) if record["text"] not in seen][: self.test_size]
        random.Random(0).shuffle(train)
        size = max(len(train) // 20, min(MIN_HELD_OUT, len(train) // 5))
        return train[size:], train[:size], test


def _pooled(folder: Path, names: tuple[str | Path, ...]) -> list[Record]:
    records = [record for name in names for record in read_records(folder / name)]
    if len(names) > 1:
        random.Random(0).shuffle(records)
    return records


_CONLL04 = ("conll04/conll04_train.json", "conll04/conll04_dev.json"), ("conll04/conll04_test.json",)
_FEWFC_ALL = ("fewfc/train_base.json", "fewfc/train_trans.json"), ("fewfc/test_base.json", "fewfc/test_trans.json")
CORPORA = {
    "cluener": Corpus("ner", CHINESE, ("cluener/train.json",), ("cluener/dev.json",)),
    "cmeie": Corpus("re", CHINESE, ("cmeie/CMeIE_dev.jsonl",), ("cmeie/CMeIE_dev.jsonl",), train_size=3000),
    "conll04": Corpus("re", ENGLISH, *_CONLL04),
    "conll04-entities": Corpus("ner", ENGLISH, _CONLL04[0][:1], _CONLL04[1]),
    "fewfc": Corpus("ee", CHINESE, ("fewfc/train_base.json",), ("fewfc/test_base.json",), test_size=600),
    "fewfc-rare": Corpus("ee", CHINESE, *_FEWFC_ALL, train_size=1600, test_size=600),
    "gro": Corpus("ee", ENGLISH, ("bionlp13_gro/train",), ("bionlp13_gro/devel",)),
    "phee": Corpus("ee", ENGLISH, ("phee/train.json",), ("phee/test.json",)),
    "sample": Corpus("joint", CHINESE, (sample.TRAIN,), (sample.DEV,)),
    "webnlg": Corpus("re", ENGLISH, ("webnlg_star/train_triples.json",), ("webnlg_star/test_triples.json",)),
}

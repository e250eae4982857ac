"""Each writing command is killed at random moments, and its disk fills at random writes. Nothing is lost."""

import itertools
import random
import shutil
import signal

import pytest
from faults import run_with_fault, save_weights_of, write_model_like
from folders import add_files, contents, copy_model

from gplinker.cli import main
from gplinker.core.manifest import CHECKSUMS, model_files
from gplinker.data import sample
from gplinker.inference.folder import ModelFolder
from support import LEGACY, in_long_tier, read_lines, write_lines

pytestmark = pytest.mark.slow

TRAINING = "--out model --overwrite --epochs 2 --precision float32"
COMMANDS = {
    "convert": "data convert data.jsonl --out old.txt",
    "view": "view data.jsonl --out old.txt",
    "predict": "predict {model} data.jsonl --out old.txt",
    "report": "evaluate {model} data.jsonl --report old.txt",
    "import": "import-weights ner {legacy}/ner.weights --encoder {legacy}/encoder --schema {legacy}/ner_labels.txt "
    "--out model --overwrite",
    "train": f"train ner --train data.jsonl --dev data.jsonl --encoder {{encoder}} {TRAINING}",
    # The others write through the same code, and are run only in the long tier.
    "compile": "predict model data.jsonl --out old.txt",
    "openvino": "export {model} --out export --overwrite",
    "savedmodel": "export {model} --to savedmodel --out export --overwrite",
    "onnx": "export {model} --to onnx --out export --overwrite",
    "int8": "export {model} --int8 data.jsonl --out export --overwrite",
    "pretrain": f"pretrain data.jsonl --encoder {{encoder}} {TRAINING}",
    "distill": f"distill {{model}} --train data.jsonl --layers 1 {TRAINING}",
}
QUICK_ROUNDS = {"convert": 4, "view": 2, "predict": 2, "report": 2, "import": 1, "train": 1}


def prepare(folder):
    """An old output, an old model and an old export, among files of the user's own."""
    copy_model("format2/ner-kbert", folder / "model")
    copy_model("format1", folder / "export")
    (folder / "export/model.h5").rename(folder / "export/model.onnx")
    add_files(folder, "old.txt", "model/checkpoint/a", "model/compiled/b/c", "export/assets/d", "export/variables/e")
    write_lines(folder / "data.jsonl", [record for record in read_lines(sample.DEV) if record["relations"]][:4])
    return contents(folder)


def assert_old_or_new(folder, old, new):
    """A model is wholly the old one or wholly a new one. So is every other file."""
    replaced = set()
    for name in ("model", "export"):
        model = ModelFolder.open(folder / name)
        if model.checksums:
            assert all(model.verified(file).exists() for file in model.checksums)
            assert {f"{name}/{file}" for file in model_files(model.path)} <= new.keys()
            replaced |= {file for file in old if file.startswith(f"{name}/") and old[file] != new.get(file)}
    now = contents(folder)
    for name in old.keys() - replaced:
        assert now[name] == old[name] or (name == "old.txt" and now[name] == new[name]), name
    assert not [name for name in replaced if old[name] == b"mine"]


@pytest.mark.parametrize(
    ("name", "rounds"),
    [*QUICK_ROUNDS.items(), *in_long_tier(*((name, 8) for name in COMMANDS))],
)
def test_a_command_loses_nothing_and_runs_again(name, rounds, relation_model, encoder, tmp_path):
    arguments = COMMANDS[name].format(model=relation_model, encoder=encoder, legacy=LEGACY).split()
    rng, folder = random.Random(f"{name} {rounds}"), tmp_path / "work"
    old = prepare(folder)
    status, changes, crash = run_with_fault(folder, main, arguments)
    new = contents(folder)
    assert (status, crash) == (0, "") and new != old
    for _ in range(rounds):
        shutil.rmtree(folder)
        prepare(folder)
        assert run_with_fault(folder, main, arguments, at=rng.randrange(changes))[0] == -signal.SIGKILL
        assert_old_or_new(folder, old, new)
        room = int(2 ** rng.uniform(0, 17))
        status, _, crash = run_with_fault(folder, main, arguments, at=rng.randrange(changes // 2), room=room)
        assert status in (0, 1) and not crash
        assert_old_or_new(folder, old, new)
        assert run_with_fault(folder, main, arguments)[::2] == (0, "")
        assert_old_or_new(folder, old, new)
        assert contents(folder).keys() == new.keys() or name == "train"  # nothing is left over


@pytest.mark.parametrize("checksums", [False, True])
def test_a_model_is_replaced_as_one_change_wherever_the_writer_is_killed(checksums, tmp_path):
    source, seen = copy_model("format1", tmp_path / "source"), set()
    for at in itertools.count():
        folder = copy_model("format2/joint-ernie", tmp_path / str(at), checksums)
        own, old = add_files(folder, "notes.txt"), contents(folder)
        status, _, _ = run_with_fault(folder, write_model_like, source, folder, at=at)
        task = ModelFolder.open(folder).config.task
        now = {name: data for name, data in contents(folder).items() if name[0] != "."}
        assert now == old if task == "joint" else now == contents(source) | own | {CHECKSUMS: now[CHECKSUMS]}
        write_model_like(source, folder)
        assert contents(folder).keys() == {*contents(source), *own, CHECKSUMS}
        seen.add((task, status))
        if status == 0:
            break
    assert seen == {("joint", -signal.SIGKILL), ("re", -signal.SIGKILL), ("re", 0)}


def test_a_full_disk_while_saving_weights_is_an_ordinary_error(relation_model, tmp_path):
    result = run_with_fault(tmp_path, save_weights_of, relation_model, tmp_path / "model.h5", at=0, room=20_000)
    assert result[::2] == (1, "")

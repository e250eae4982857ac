"""A run replaces only what it may, and only once it has finished."""

from contextlib import nullcontext, suppress
from types import SimpleNamespace

import pytest
from faults import write_model_like
from folders import add_files, contents, copy_model

from gplinker import Extractor, UserError
from gplinker.backend import tf
from gplinker.inference.folder import ModelFolder
from gplinker.training.loop import Stage, fit
from gplinker.training.run_folder import RunFolder
from support import LEGACY, read_lines, settings_for


def run(out, stop=False, meanwhile=lambda: None, resume=False, overwrite=False):
    """One step that keeps a joint model. Returns the step at which the run began."""
    folder = RunFolder(SimpleNamespace(out=out, resume=resume, overwrite=overwrite), chief=True)
    state, first = tf.train.Checkpoint(weight=tf.Variable(1.0)), None
    assert not folder.is_done({"data": "of this run"})
    with suppress(KeyboardInterrupt), folder.running(state) as progress:
        first, progress.step = progress.step, progress.step + 1
        folder.keep(lambda path: copy_model("format2/joint-ernie", path))
        folder.log({"step": progress.step, "loss": 1.0})
        folder.draw()
        folder.checkpoint(state, progress)
        meanwhile()
        if stop:
            raise KeyboardInterrupt
    return first


def task(folder):
    return ModelFolder.open(folder).config.task


def test_the_users_own_files_stay(tmp_path):
    own = add_files(tmp_path, "checkpoint/step-000000001/a", "compiled/b/c", ".lock", ".partial-d/e")
    run(tmp_path)
    run(tmp_path, overwrite=True)
    assert own.items() <= contents(tmp_path).items() and len(read_lines(tmp_path / "metrics.jsonl")) == 1
    assert not (tmp_path / "training.partial").exists()


@pytest.mark.parametrize("name", ["metrics.jsonl", "curve.svg", "config.json", "model.h5", "graph.spo"])
def test_a_users_file_in_the_way_is_refused_at_once(name, tmp_path):
    own = add_files(tmp_path, name)
    with pytest.raises(UserError, match=f"{name} is in the way"):
        RunFolder(SimpleNamespace(out=tmp_path, resume=True, overwrite=True), chief=True)
    assert contents(tmp_path) == own


def test_the_old_model_and_its_log_stay_until_the_new_one_is_finished(tmp_path):
    add_files(tmp_path, "metrics.jsonl")
    old = contents(copy_model("format1", tmp_path, checksums=True))
    run(tmp_path, stop=True, overwrite=True)
    assert old.items() <= contents(tmp_path).items() and task(tmp_path) == "re"
    assert run(tmp_path, resume=True) == 1 and task(tmp_path) == "joint"
    assert [line.get("step") for line in read_lines(tmp_path / "metrics.jsonl")] == [1, None, 2]


def test_an_unfinished_run_points_to_its_best_model(tmp_path):
    run(tmp_path, stop=True)
    with pytest.raises(UserError, match=r"--resume.*training\.partial/model"):
        Extractor.load(tmp_path)
    assert task(tmp_path / "training.partial/model") == "joint"
    assert run(tmp_path, overwrite=True) == 0


@pytest.mark.parametrize("had_a_model", [False, True])
def test_resume_never_trains_over_a_model_that_another_command_made(had_a_model, tmp_path):
    if had_a_model:
        copy_model("format2/ner-kbert", tmp_path)
    run(tmp_path, stop=True, overwrite=True)
    write_model_like(LEGACY.with_name("format1"), tmp_path)
    with pytest.raises(UserError, match="already holds a model"):
        run(tmp_path, resume=True)
    assert task(tmp_path) == "re"
    assert run(tmp_path, resume=True, overwrite=True) == 1 and task(tmp_path) == "joint"


def test_a_model_that_is_copied_in_during_a_run_is_not_replaced(tmp_path):
    with pytest.raises(UserError, match="already holds a model"):
        run(tmp_path, meanwhile=lambda: copy_model("format1", tmp_path))
    assert task(tmp_path) == "re"


def test_a_damaged_checkpoint_is_named(tmp_path):
    run(tmp_path, stop=True)
    [data] = tmp_path.glob("training.partial/step-*/state.data*")
    data.write_bytes(bytes(data.stat().st_size))
    with pytest.raises(UserError, match="step-000000001 is damaged"):
        run(tmp_path, resume=True)


@pytest.mark.parametrize(("seconds", "steps"), [(10, [2, 8]), (40, [2, 4, 6, 8])])
def test_short_epochs_are_checkpointed_once_a_minute(seconds, steps, tmp_path, monkeypatch):
    clock, written = [0], []

    def step(*_):
        clock[0] += seconds
        return 1.0

    monkeypatch.setattr("gplinker.training.loop.time", SimpleNamespace(monotonic=lambda: clock[0]))
    folder = RunFolder(settings := settings_for("ner", out=tmp_path, batch_size=1), chief=True)
    folder.checkpoint, folder._finish = lambda _, progress: written.append(progress.step), lambda **_: None
    stepper = SimpleNamespace(state=None, step=step, averaged=nullcontext, any_worker=bool)
    examples = SimpleNamespace(lengths=[5, 5], batch=lambda indices, _: indices)
    assert len(list(fit(stepper, [Stage(lambda: examples, 2, epochs=5)], settings, folder, 0))) == 5
    assert written == steps

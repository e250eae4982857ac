"""A run's output folder: its checkpoints, its metrics log, and the model that it ends with."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

from gplinker.backend import tf
from gplinker.core.config import ModelConfig
from gplinker.core.errors import UserError
from gplinker.core.files import PARTIAL, flush_to_disk, whole_file
from gplinker.core.manifest import (
    CHECKSUMS,
    CONFIG,
    CURVE,
    GRAPH,
    LOG,
    RANGES,
    TOKENIZER,
    VECTORS,
    VOCAB,
    WEIGHTS,
    checksum,
    model_files,
)
from gplinker.core.replacing import STAGED, commit, discard, new_model_folder, refuse_to_replace, writing_in
from gplinker.core.settings import flag
from gplinker.inference.folder import UNFINISHED_RUN, ModelFolder
from gplinker.training.curve import draw_curve

_WRITTEN = [WEIGHTS, CONFIG, VOCAB, TOKENIZER, GRAPH, VECTORS, RANGES, LOG, CURVE]


class OutputOptions(Protocol):
    @property
    def out(self) -> Path: ...
    @property
    def resume(self) -> bool: ...
    @property
    def overwrite(self) -> bool: ...


@dataclass
class Progress:
    step: int = 0
    best: float = -1.0  # the best dev score so far
    best_epoch: int = 0


class RunFolder:
    """Until a run finishes, its checkpoints and its best model are in `training.partial/`. Only the chief writes.

    A model that is already in the folder stays whole until then, with its own log and curve.
    """

    def __init__(self, options: OutputOptions, chief: bool) -> None:
        self.path, self.chief, self._options = options.out, chief, options
        self._work = self.path / UNFINISHED_RUN
        self._replaces = self._work / "replaces.txt"  # identifies the model that was there when the run began
        self._logs = self.path
        self.identity: dict[str, Any] = {}
        self.finishing: Callable[[ModelFolder], None] = lambda _: None  # may add to the kept model before it is final
        if chief:
            self._refuse(may_replace=options.overwrite or options.resume)  # `is_done` decides about --resume

    def is_done(self, identity: dict[str, Any]) -> bool:
        """Takes all that decides the weights. Under --resume, says whether this very run has already finished."""
        self.identity = json.loads(json.dumps(identity, default=str))
        if self._options.resume and not self._latest() and {WEIGHTS, CONFIG} <= model_files(self.path):
            made_by = ModelConfig.load(self.path / CONFIG).training
            if all(made_by.get(key) == value for key, value in self.identity.items()):
                return True
        if self.chief:
            self._refuse(self._may_replace())
        return False

    @contextmanager
    def running(self, state: tf.train.Checkpoint) -> Iterator[Progress]:
        """Restores `state` if the run resumes. If the block ends well, the kept model becomes the folder's."""
        latest = self._latest() if self._options.resume else None
        if not self.chief:
            yield self._restore(latest, state) if latest else Progress()
            return
        with writing_in(self.path):
            self._refuse(self._may_replace())
            progress = self._restore(latest, state) if latest else Progress()
            old_model = self._fingerprint()
            self._logs = self._work if old_model else self.path
            if latest:
                self.log({"resumed_from_step": progress.step})
            else:
                self._start(old_model)
            yield progress
            self._finish(may_replace=self._options.overwrite or self._fingerprint() == old_model)

    def keep(self, write: Callable[[Path], None]) -> None:
        """Keeps the model that `write` puts into an empty folder, as the run's best so far."""
        with new_model_folder(self._work / STAGED, overwrite=True) as path:
            write(path)

    def remembered(self, name: str, compute: Callable[[], Any]) -> Any:
        """A JSON value that depends on the weights of one moment. A resumed run reads it, and does not compute it."""
        if (path := self._work / f"{name}.json").exists():
            return json.loads(path.read_bytes())
        content = json.dumps(compute())
        if self.chief:
            with whole_file(path) as file:
                file.write(content)
        return json.loads(content)

    def earlier_identity(self) -> dict[str, Any]:
        """Under --resume, the identity of the run that is in the folder, whether finished or not."""
        with suppress(OSError, ValueError, KeyError):
            if self._options.resume:
                latest = self._latest()
                return (
                    json.loads((latest / "run.json").read_bytes())["identity"]
                    if latest
                    else ModelConfig.load(self.path / CONFIG).training
                )
        return {}

    def checkpoint(self, state: tf.train.Checkpoint, progress: Progress) -> None:
        """The older checkpoint goes only once the new one is whole."""
        path, partial = self._work / f"step-{progress.step:09}", self._work / f"checkpoint{PARTIAL}"
        if not self.chief or path.exists():
            return
        shutil.rmtree(partial, ignore_errors=True)
        try:
            state.write(str(partial / "state"))
            content = json.dumps({"progress": asdict(progress), "identity": self.identity})
            (partial / "run.json").write_text(content, encoding="utf-8")
            flush_to_disk(partial)
            partial.rename(path)
        except tf.errors.OpError as error:
            raise OSError(f"cannot write a checkpoint in {self._work}: {error.message}") from error
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        for older in set(self._work.glob("step-*")) - {path}:
            shutil.rmtree(older)

    def log(self, line: dict[str, Any]) -> None:
        if self.chief:
            with (self._logs / LOG).open("a+b") as file:
                file.seek(0)
                file.truncate(file.read().rfind(b"\n") + 1)  # drops a line that a full disk cut short
                file.write(json.dumps(line, ensure_ascii=False).encode() + b"\n")

    def draw(self) -> None:
        if self.chief:
            lines = [json.loads(line) for line in (self._logs / LOG).read_bytes().splitlines()]
            with whole_file(self._logs / CURVE) as file:
                file.write(draw_curve(lines))

    def _refuse(self, may_replace: bool) -> None:
        if self._latest() and not (self._options.resume or self._options.overwrite):
            raise UserError(f"{self.path} holds an unfinished run; pass --resume to go on, or --overwrite")
        refuse_to_replace(self.path, _WRITTEN, may_replace, self._own_logs())

    def _may_replace(self) -> bool:
        """A resumed run may replace only the model that it set out to replace."""
        resumes = self._options.resume and self._latest() is not None and self._replaces.exists()
        return self._options.overwrite or (resumes and self._replaces.read_text() == self._fingerprint())

    def _fingerprint(self) -> str:
        """Identifies the finished model in the folder. It is empty if there is none."""
        return "".join(checksum(self.path / name) for name in sorted(model_files(self.path) & {CONFIG, CHECKSUMS}))

    def _own_logs(self) -> list[str]:
        """What an unfinished run has written outside `training.partial/`."""
        return [LOG, CURVE] if self._work.exists() and not self._replaces.exists() else []

    def _start(self, old_model: str) -> None:
        for name in set(self._own_logs()) - model_files(self.path):
            (self.path / name).unlink(missing_ok=True)
        discard(self._work)
        self._work.mkdir()
        if old_model:
            self._replaces.write_text(old_model)

    def _finish(self, may_replace: bool) -> None:
        best = ModelFolder.open(self._work / STAGED)
        for name in best.checksums.keys() - {LOG, CURVE}:
            best.verified(name)
        for name in (LOG, CURVE):
            if (self._logs / name).exists():
                shutil.copyfile(self._logs / name, best.path / name)
        with writing_in(best.path):  # clears what a killed `keep` left
            pass
        self.finishing(best)
        commit(self._work, self.path, may_replace, self._own_logs())

    def _latest(self) -> Path | None:
        return max(self._work.glob("step-*"), default=None)

    def _restore(self, checkpoint: Path, state: tf.train.Checkpoint) -> Progress:
        try:
            saved = json.loads((checkpoint / "run.json").read_bytes())
            changed = [name for name, value in self.identity.items() if saved["identity"].get(name) != value]
            if not changed:
                state.read(str(checkpoint / "state")).assert_existing_objects_matched()
                return Progress(**saved["progress"])
        except (ValueError, tf.errors.OpError) as error:
            raise UserError(f"cannot resume: {checkpoint} is damaged; use --overwrite instead") from error
        names = ", ".join(f"the {name}" if name in ("data", "sizes") else flag(name) for name in changed)
        raise UserError(f"cannot resume {self.path}: {names} changed since the checkpoint; use --overwrite instead")

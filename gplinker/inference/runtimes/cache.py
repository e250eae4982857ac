"""Keeps a model's compiled form, so that prediction need not import TensorFlow. A damaged one is made again."""

import json
import os
import re
from contextlib import suppress
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from gplinker.core.errors import UserError, log
from gplinker.core.files import locked
from gplinker.core.manifest import CHECKSUMS, RANGES, checksum, read_checksums, write_checksums
from gplinker.inference.folder import ModelFolder
from gplinker.inference.runtimes.compiled import BIN, XML, convert, ov, read, save
from gplinker.inference.runtimes.int8 import quantize

GRAPH_VERSION = 2  # raise it when the traced function changes, so that older compiled forms are not used
_KEY = re.compile("[0-9a-f]{24}")


def compiled_model(folder: ModelFolder, int8: bool = False, made: ov.Model | None = None) -> ov.Model:
    """Compiles on first use: inside the model folder, or in the user's cache if the folder is read-only.

    Args:
        int8: whether to quantise it, with the folder's ranges.
        made: the result, if the caller has it already and only wants it kept.
    """

    def make() -> ov.Model:
        if made is not None:
            return made
        if (plain := _intact(root / _key(folder, False))) is None:
            if not find_spec("tensorflow"):
                raise UserError(
                    f"{folder.path} must be compiled first, which needs TensorFlow; "
                    "run `gplinker export` on it where gplinker is fully installed, and use the exported folder"
                )
            if not (root / key).exists():
                log("Compiling the model for the CPU. This happens once.")
            plain = convert(folder.network())
        return quantize(plain, folder.ranges or []) if int8 else plain

    key, own = _key(folder, int8), folder.path / "compiled"
    if (model := _intact(own / key)) is not None:
        return model
    is_writable = own.is_dir() and os.access(own, os.W_OK) if own.exists() else os.access(folder.path, os.W_OK)
    root = own if is_writable else _user_cache()
    if not is_writable and (model := _intact(root / key)) is not None:
        return model
    try:
        root.mkdir(parents=True, exist_ok=True)
        with locked(root / f".{key}.lock", root, timeout=-1):  # workers that start together compile once
            if (model := _intact(root / key)) is None:
                model = make()
                for stale in set(own.iterdir()) - {own / _key(folder, not int8)} if is_writable else [root / key]:
                    _remove(stale)
                _store(model, root / key)
    except OSError as error:
        model = make() if model is None else model
        log(f"The compiled model cannot be kept ({error}), so it is compiled at every start.")
    return model


def _user_cache() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("gplinker") / "compiled"


def _key(folder: ModelFolder, int8: bool) -> str:
    """A digest of all that the compiled form is made from, so that it is never stale."""
    config = asdict(folder.config)
    used = [config[name] for name in ("heads", "encoder", "max_length", "knowledge")] + [
        folder.checksums.get(RANGES)
    ] * int8
    return checksum(json.dumps([folder.weights_checksum, used, GRAPH_VERSION, ov.__version__]).encode())[:24]


def _intact(entry: Path) -> ov.Model | None:
    with suppress(OSError, UserError):
        if {XML, BIN} <= (checksums := read_checksums(entry)).keys():
            return read(entry, checksums)
    return None


def _store(model: ov.Model, entry: Path) -> None:
    """The checksums come last, so an entry that was cut short is never read."""
    entry.mkdir(exist_ok=True)
    try:
        save(model, entry)
        write_checksums(entry)
    except OSError:
        _remove(entry)
        raise


def _remove(entry: Path) -> None:
    """Removes a cache entry, and nothing that a user keeps beside or inside it."""
    if _KEY.fullmatch(entry.name) and entry.is_dir():
        for name in (CHECKSUMS, XML, BIN):
            (entry / name).unlink(missing_ok=True)
        with suppress(OSError):
            entry.rmdir()

"""Which files in a folder make up a model, and their checksums."""

import hashlib
import json
from collections.abc import Buffer
from pathlib import Path

import xxhash

from gplinker.core.errors import UserError

WEIGHTS, CONFIG, VOCAB, GRAPH, VECTORS = "model.h5", "config.json", "vocab.txt", "graph.spo", "entities.npz"
TOKENIZER = "tokenizer.json"  # in place of vocab.txt, where a list of tokens does not say how to split a text
RANGES = "int8.npz"  # a model that has them predicts in int8
LOG, CURVE, CHECKSUMS = "metrics.jsonl", "curve.svg", "checksums.gplinker.json"
EXPORT_FILES = {
    "openvino": ["model.xml", "model.bin"],
    "onnx": ["model.onnx"],
    "savedmodel": [
        "saved_model.pb",
        "fingerprint.pb",
        "variables/variables.index",
        "variables/variables.data-00000-of-00001",
    ],
}
_ANY_WEIGHTS = ["*.h5", "*.weights", "*.safetensors", "pytorch_model*.bin", "*.index", "*.data-*-of-*"]
_ANY_DESCRIPTION = ["*config*.json", "vocab*.txt", TOKENIZER, "*.index.json"]


def checksum(content: Path | Buffer) -> str:
    """XXH3, which finds accidental damage at the speed of reading. It is no defence against forgery."""
    if not isinstance(content, Path):
        return xxhash.xxh3_128_hexdigest(content)
    with content.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def files_in(folder: Path) -> list[str]:
    """The relative path of every file under `folder`."""
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def write_checksums(folder: Path) -> None:
    checksums = {name: checksum(folder / name) for name in files_in(folder) if name != CHECKSUMS}
    (folder / CHECKSUMS).write_text(json.dumps(checksums, indent=1) + "\n", encoding="utf-8")


def read_checksums(folder: Path) -> dict[str, str]:
    """The checksum of each file by its relative path. Folders of format 1 and 2 have none."""
    if not (path := folder / CHECKSUMS).exists():
        return {}
    try:
        checksums = json.loads(path.read_bytes())
        if not all((folder / name).is_relative_to(folder) and ".." not in name for name in checksums.keys()):  # noqa: SIM118
            raise ValueError("it names a file outside the folder")
    except (ValueError, AttributeError) as error:
        raise UserError(f"{path} is damaged ({error}); copy the model again") from error
    return checksums


def vocab_name(folder: Path) -> str:
    """The file that holds the vocabulary of the model in `folder`. The other of the two may be a file of the user's."""
    present = [name for name in (VOCAB, TOKENIZER) if (folder / name).exists()] or [VOCAB]
    return TOKENIZER if len(present) > 1 and TOKENIZER in read_checksums(folder) else present[0]


def model_files(folder: Path) -> set[str]:
    """The files of the model that gplinker wrote in `folder`, if it wrote one. Any other file there is the user's."""
    try:
        names = {*checksums, CHECKSUMS} if (checksums := read_checksums(folder)) else _files_by_config(folder)
    except UserError:
        names = {CHECKSUMS} | _files_by_config(folder)
    return {name for name in names if (folder / name).is_file()}


def _files_by_config(folder: Path) -> set[str]:
    """For a folder without checksums: the files that its configuration implies."""
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        fusion, _ = (config["knowledge"] or {}).get("fusion"), config["format_version"]
    except OSError, ValueError, KeyError, TypeError, AttributeError:
        return set()
    names = (
        {CONFIG, VOCAB if (folder / VOCAB).exists() else TOKENIZER}
        | ({GRAPH} if fusion else set())
        | ({VECTORS} if fusion == "ernie" else set())
    )
    if (folder / WEIGHTS).exists():
        return names | {WEIGHTS} | ({LOG, CURVE} if config.get("training") else set())
    return names.union(next((files for files in EXPORT_FILES.values() if (folder / files[0]).exists()), []))


def is_part_of_a_model(path: Path) -> bool:
    """Whether an existing file belongs to one of our models, or to a pretrained encoder."""
    if any(path.relative_to(folder).as_posix() in model_files(folder) for folder in path.parents[:2]):
        return True
    if any(map(path.match, _ANY_DESCRIPTION)):
        return any(any(path.parent.glob(pattern)) for pattern in _ANY_WEIGHTS)
    return any(map(path.match, _ANY_WEIGHTS))

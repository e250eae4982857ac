"""`gplinker export`: a folder for another engine, checked against the .h5 before it is put in place."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from gplinker.backend import tf
from gplinker.core.errors import UserError, refuse_unused
from gplinker.core.manifest import EXPORT_FILES, RANGES, WEIGHTS
from gplinker.core.replacing import new_model_folder, refuse_to_replace
from gplinker.core.settings import UserPath
from gplinker.data.options import ReadingOptions
from gplinker.inference.folder import ModelFolder
from gplinker.inference.runtimes import compiled
from gplinker.inference.runtimes.base import EXPORTS
from gplinker.inference.runtimes.choosing import require_onnx
from gplinker.models.network import Network
from gplinker.tools.export_check import largest_difference
from gplinker.tools.quantize import export_int8


class ExportOptions(ReadingOptions):
    out: UserPath
    to: Literal["openvino", "onnx", "savedmodel"] = "openvino"
    overwrite: bool = False
    int8: UserPath | None = None


def export(
    model: str | Path,
    out: str | Path,
    to: str = "openvino",
    overwrite: bool = False,
    int8: str | Path | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """Writes the exported model with its configuration and vocabulary, so `Extractor.load(out)` runs it too.

    Args:
        model: a model folder, or its .h5 file.
        out: the folder to write.
        to: openvino, onnx or savedmodel.
        overwrite: whether to replace an earlier export in `out`.
        int8: a data file to calibrate an int8 encoder on.
        reading: how to read that file, as for `read_records`.

    Returns:
        A report of how closely the export agrees with the .h5.
    """
    options = ExportOptions.of(out=out, to=to, overwrite=overwrite, int8=int8, **reading)
    out, to, reading = options.out, options.to, options.only(ReadingOptions)
    if not options.int8:
        refuse_unused(reading, dict(ReadingOptions.of()), "without --int8")
    elif to != "openvino":
        raise UserError("--int8 is for --to openvino")
    folder = ModelFolder.open(model)
    if not folder.weights.exists() or (out / WEIGHTS).exists():
        raise UserError(f"export reads a folder with {WEIGHTS}, and writes one without; check MODEL and --out")
    if to == "onnx":
        require_onnx()
    refuse_to_replace(out, EXPORT_FILES[to], options.overwrite)
    with new_model_folder(out, options.overwrite) as path:
        folder.copy_description(path)
        if options.int8:
            report = export_int8(folder, path, options.int8, **reading)
        else:
            _WRITERS[to](network := folder.network(), path)
            report = {"largest_difference": largest_difference(network, ModelFolder.open(path))}
            if to == "openvino" and folder.ranges:
                shutil.copyfile(folder.path / RANGES, path / RANGES)
    return {"out": str(out), "to": to} | report


def _write_saved_model(network: Network, path: Path) -> None:
    root = tf.Module()
    root.weights = network.model.weights
    try:
        tf.saved_model.save(root, str(path), signatures=network.traced())
    except tf.errors.OpError as error:
        raise OSError(f"cannot write {path / EXPORTS['savedmodel']}: {error.message}") from error


def _write_onnx(network: Network, path: Path) -> None:
    import tf2onnx

    traced, signature = network.traced(), network.signature
    function = tf.function(lambda *arrays: traced(**dict(zip(signature, arrays, strict=True))), autograph=False)
    tf2onnx.convert.from_function(function, list(signature.values()), opset=17, output_path=str(path / EXPORTS["onnx"]))


_WRITERS: dict[str, Callable[[Network, Path], None]] = {
    "openvino": lambda network, path: compiled.save(compiled.convert(network), path),
    "onnx": _write_onnx,
    "savedmodel": _write_saved_model,
}

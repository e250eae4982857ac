"""Chooses and opens the runtime for a model folder."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from gplinker.core.errors import UserError
from gplinker.core.machine import has_nvidia_driver
from gplinker.core.manifest import EXPORT_FILES, model_files
from gplinker.core.windows import Arrays
from gplinker.inference.folder import ModelFolder
from gplinker.inference.runtimes.base import CPU_TOKENS, EXPORTS, PRECISIONS, RUNTIMES, Runtime
from gplinker.inference.runtimes.threads import available_cpus, checked_count, limit_tensorflow


class TensorFlowRuntime:
    """Runs a traced function. A trace of a live network sees its newest weights."""

    def __init__(self, function: Callable[..., dict[str, Any]], precision: str = "float32") -> None:
        from gplinker.backend import tf

        self.description = f"TensorFlow in {precision}"
        self._function, self._tensor = function, tf.constant
        self.batch_tokens = CPU_TOKENS * (8 if tf.config.get_visible_devices("GPU") else 1)

    def __call__(self, batch: Arrays) -> Arrays:
        outputs = self._function(**{name: self._tensor(array) for name, array in batch.items()})
        return {name: output.numpy() for name, output in outputs.items()}


class OnnxRuntime:
    description = "ONNX Runtime in float32"
    batch_tokens = CPU_TOKENS

    def __init__(self, folder: ModelFolder, threads: int | None = None) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or available_cpus()
        self._session = onnxruntime.InferenceSession(folder.path / EXPORTS["onnx"], options)
        self._names = [output.name for output in self._session.get_outputs()]

    def __call__(self, batch: Arrays) -> Arrays:
        return dict(zip(self._names, self._session.run(None, batch), strict=True))


def require_onnx() -> None:
    if not (find_spec("tf2onnx") and find_spec("onnxruntime")):
        raise UserError("ONNX needs the `onnx` extra: pip install '.[onnx]' in the checkout")


def open_runtime(
    folder: ModelFolder, runtime: str = "auto", precision: str = "auto", threads: int | None = None
) -> Runtime:
    """OpenVINO on a CPU and TensorFlow on a GPU. An exported folder runs on the engine that it was exported for."""
    for option, value, choices in [("runtime", runtime, RUNTIMES), ("precision", precision, PRECISIONS)]:
        if not isinstance(value, str) or value not in choices:
            raise UserError(f"the {option} must be one of {', '.join(choices)}, but is {value!r}")
    threads = None if threads is None else checked_count(threads, "threads")
    if not folder.weights.exists():
        return _open_export(folder, runtime, precision, threads)
    if runtime == "tensorflow" and precision == "int8":
        raise UserError("--precision int8 needs --runtime openvino")
    if runtime == "tensorflow" or (runtime == "auto" and precision != "int8" and _has_gpu()):
        from gplinker.backend.devices import grow_gpu_memory
        from gplinker.backend.precision import best_precision

        limit_tensorflow(threads)
        grow_gpu_memory()
        precision = best_precision() if precision == "auto" else precision
        return TensorFlowRuntime(folder.network(precision).traced(), precision)
    from gplinker.inference.runtimes.cache import compiled_model
    from gplinker.inference.runtimes.compiled import OpenVinoRuntime

    return OpenVinoRuntime(compiled_model(folder, _in_int8(folder, precision)), precision, threads)


def _in_int8(folder: ModelFolder, precision: str) -> bool:
    if precision == "int8" and not folder.ranges:
        raise UserError(f"{folder.path} was not calibrated for int8; run `gplinker export --int8 FILE` on it")
    return precision in ("auto", "int8") and bool(folder.ranges)


def _open_export(folder: ModelFolder, runtime: str, precision: str, threads: int | None) -> Runtime:
    saved_files = folder.checksums or model_files(folder.path)  # not a file that the user put beside them
    if (form := next((form for form, name in EXPORTS.items() if name in saved_files), None)) is None:
        raise UserError(f"{folder.path} lacks {folder.weights.name}")
    if runtime not in ("auto", "tensorflow" if form == "savedmodel" else form):
        raise UserError(f"{folder.path} was exported --to {form}, so it cannot run with --runtime {runtime}")
    if precision in ("bfloat16", "int8") and form != "openvino":
        raise UserError(f"{folder.path} was exported --to {form}, which computes only in float32")
    if missing := [name for name in EXPORT_FILES[form] if not (folder.path / name).exists()]:
        raise UserError(f"{folder.path} lacks {missing[0]}")
    if form == "openvino":
        from gplinker.inference.runtimes import compiled, int8

        model = compiled.read(folder.path, folder.checksums)
        if not compiled.is_quantized(model) and _in_int8(folder, precision):
            model = int8.quantize(model, folder.ranges or [])
        return compiled.OpenVinoRuntime(model, precision, threads)
    for name in EXPORT_FILES[form]:
        folder.verified(name)
    if form == "onnx":
        require_onnx()
    else:
        limit_tensorflow(threads)
    try:
        return OnnxRuntime(folder, threads) if form == "onnx" else _open_saved_model(folder)
    except Exception as error:  # both engines raise many kinds of their own, with no base class in common
        raise UserError(f"cannot load {folder.path / EXPORTS[form]}, which may be damaged: {error}") from error


def _open_saved_model(folder: ModelFolder) -> Runtime:
    from gplinker.backend import tf
    from gplinker.backend.devices import grow_gpu_memory

    grow_gpu_memory()
    saved = tf.saved_model.load(str(folder.path))
    return TensorFlowRuntime(lambda **batch: saved.signatures["serving_default"](**batch))


def _has_gpu() -> bool:
    """Asks TensorFlow only where NVIDIA's driver is present, so that a CPU machine never imports it."""
    if not has_nvidia_driver() or not find_spec("tensorflow"):  # the small install for serving has none
        return False
    from gplinker.backend import tf

    return bool(tf.config.get_visible_devices("GPU"))

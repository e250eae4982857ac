"""The OpenVINO runtime, and the compiled form of a model that it runs. Import `ov` from here: telemetry is off."""

import os
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from gplinker.core.errors import UserError
from gplinker.core.manifest import EXPORT_FILES, checksum
from gplinker.core.windows import Arrays
from gplinker.inference.damage import damaged, verify
from gplinker.inference.runtimes.base import CPU_TOKENS
from gplinker.inference.runtimes.threads import available_cpus

if TYPE_CHECKING:
    from gplinker.models.network import Network

# OpenVINO reports usage through this package, and falls back on a stub when its import fails.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
# Each new input shape compiles new kernels. At their default sizes, the two kernel caches would grow by 300 MB.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "32")

import openvino as ov  # noqa: E402

XML, BIN = EXPORT_FILES["openvino"]
KERNELS_KEPT = 128  # in OpenVINO's own cache


class OpenVinoRuntime:
    batch_tokens = CPU_TOKENS

    def __init__(self, model: ov.Model, precision: str = "auto", threads: int | None = None) -> None:
        core = ov.Core()
        has_bfloat16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        if precision in ("auto", "int8"):  # of all that is not quantised
            precision = "bfloat16" if has_bfloat16 else "float32"
        elif precision == "bfloat16" and not has_bfloat16:
            raise UserError("this processor has no bfloat16; use --precision auto")
        self.description = f"OpenVINO in {'int8 and ' * is_quantized(model)}{precision}"
        settings = {"INFERENCE_PRECISION_HINT": {"float32": "f32", "bfloat16": "bf16"}[precision]}
        settings |= {"ENABLE_CPU_PINNING": "NO", "CPU_RUNTIME_CACHE_CAPACITY": str(KERNELS_KEPT)}
        settings |= {"INFERENCE_NUM_THREADS": str(threads or available_cpus())}
        compiled = core.compile_model(model, "CPU", settings)
        self._names = [output.get_any_name() for output in compiled.outputs]
        self._request, self._lock = compiled.create_infer_request(), threading.Lock()

    def __call__(self, batch: Arrays) -> Arrays:
        with self._lock:  # one request already uses every core
            return dict(zip(self._names, self._request.infer(batch).to_tuple(), strict=True))


def is_quantized(model: ov.Model) -> bool:
    return any(node.get_type_name() == "FakeQuantize" for node in model.get_ops())


def read(folder: Path, checksums: Mapping[str, str]) -> ov.Model:
    """Reads a model into memory, and checks those very bytes.

    OpenVINO would map the file, and the process would then die as soon as someone copied another model over it.
    """
    graph = (folder / XML).read_bytes()
    weights = ov.Tensor(ov.Type.u8, [(folder / BIN).stat().st_size])
    with (folder / BIN).open("rb") as file:
        file.readinto(weights.data)
    verify(folder, XML, checksums, checksum(graph))
    verify(folder, BIN, checksums, checksum(weights.data))
    try:
        return ov.Core().read_model(graph, weights)
    except RuntimeError as error:
        raise damaged(folder / XML, f"OpenVINO cannot read it together with {BIN}") from error


def save(model: ov.Model, path: Path) -> None:
    try:
        ov.save_model(model, path / XML, compress_to_fp16=False)
        ov.Core().read_model(path / XML)  # OpenVINO does not report a disk that fills as it closes the files
    except RuntimeError as error:
        raise OSError(f"cannot write {path / XML}; is the disk full?") from error


def convert(network: Network, with_hidden: bool = False) -> ov.Model:
    """The traced function as an OpenVINO model, with free batch size and length."""
    traced = network.traced(with_hidden)
    model = ov.convert_model(traced.graph, share_weights=False)
    for ports, tensors in [(model.inputs, network.signature), (model.outputs, traced.structured_outputs)]:
        for name, tensor in tensors.items():
            port = next(port for port in ports if port.get_names() & {tensor.name, f"{tensor.name}:0"})
            port.get_tensor().set_names({name})
    # The converter also makes an output of every dangling node.
    results = [
        result for result in model.get_results() if result.output(0).get_names() & traced.structured_outputs.keys()
    ]
    return ov.Model(results, model.get_parameters())

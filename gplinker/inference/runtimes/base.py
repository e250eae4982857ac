"""What every runtime offers, and the names by which users choose one."""

from typing import TYPE_CHECKING, Protocol

from gplinker.core.manifest import EXPORT_FILES

if TYPE_CHECKING:  # it brings NumPy, which the command line does not need for these names
    from gplinker.core.windows import Arrays

RUNTIMES = ["auto", "openvino", "tensorflow"]
PRECISIONS = ["auto", "float32", "bfloat16", "int8"]
EXPORTS = {form: files[0] for form, files in EXPORT_FILES.items()}
CPU_TOKENS = 1024


class Runtime(Protocol):
    batch_tokens: int  # how many tokens a batch should hold
    description: str  # the engine and its number format, for a reader of scores

    def __call__(self, batch: Arrays) -> Arrays: ...

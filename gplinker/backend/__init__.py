"""Starts TensorFlow, Keras 2 and bert4keras, in the one order in which they work together.

Import `tf` and `keras` from here. Afterwards `import bert4keras` works too.
"""

import os
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from numpy._core._multiarray_umath import __cpu_features__

os.environ["TF_KERAS"] = "1"  # bert4keras: use tf.keras
os.environ["TF_USE_LEGACY_KERAS"] = "1"  # tf.keras: be Keras 2, since bert4keras fails on Keras 3
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# XLA's YNNPACK kernels give NaN for a layer norm's gradient from 4,096 rows on. Its own are as quick.
os.environ["XLA_FLAGS"] = f"--xla_cpu_experimental_ynn_fusion_type= {os.environ.get('XLA_FLAGS', '')}"
if __cpu_features__.get("AVX2"):  # TensorFlow asks for VNNI or bfloat16 before it uses oneDNN, which pays on AVX2 too
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
sys.path.insert(0, str(Path(__file__).with_name("_vendor")))


@contextmanager
def _quiet() -> Iterator[None]:
    """Hides what TensorFlow's C++ side prints while it loads, before it has read TF_CPP_MIN_LOG_LEVEL."""
    with tempfile.TemporaryFile() as sink, warnings.catch_warnings(action="ignore"):
        stderr = os.dup(2)
        if os.environ["TF_CPP_MIN_LOG_LEVEL"] == "3":
            os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


with _quiet():
    import setuptools  # noqa: F401  (it provides distutils, which bert4keras imports)
    import tensorflow as tf
    import tf_keras as keras

    # If the caller imported TensorFlow first, that brought Keras 3. From here on, every name for Keras means Keras 2.
    for _name in [name for name in sys.modules if name.startswith(("keras.", "tensorflow.keras."))]:
        del sys.modules[_name]
    for _name, _module in list(sys.modules.items()):
        if _name.partition(".")[0] == "tf_keras" and not _name.startswith("tf_keras.src"):
            sys.modules[_name.removeprefix("tf_")] = sys.modules[f"tensorflow.{_name.removeprefix('tf_')}"] = _module
    tf.keras = keras

    import bert4keras.models
    import bert4keras.tokenizers  # compiling it raises a SyntaxWarning, which is hidden here

    # bert4keras's optimisers are written for the base class that Keras now calls legacy.
    _optimizer, keras.optimizers.Optimizer = keras.optimizers.Optimizer, keras.optimizers.legacy.Optimizer
    import bert4keras.optimizers

    keras.optimizers.Optimizer = _optimizer

    tf.config.list_physical_devices()  # looks for CUDA, noisily

if os.environ["TF_CPP_MIN_LOG_LEVEL"] == "3":
    tf.get_logger().setLevel("ERROR")


class FreshNormal(keras.initializers.Initializer):
    """bert4keras's initializer. Keras's own now repeats its values at each use, so q, k and v would start equal."""

    def __call__(self, shape: list[int], dtype: tf.DType | None = None) -> tf.Tensor:
        return tf.random.truncated_normal(shape, stddev=0.02, dtype=dtype or tf.float32)


bert4keras.models.Transformer.initializer = FreshNormal()
# So that a model saved whole loads again. This gelu has the same formula as bert4keras's.
keras.utils.get_custom_objects().update(FreshNormal=FreshNormal, gelu=keras.activations.gelu)

__all__ = ["keras", "tf"]

"""Chooses the tf.distribute strategy."""

import contextlib
import functools
import logging
import os

from gplinker.backend import tf
from gplinker.backend.cluster import join_cluster
from gplinker.core.errors import UserError
from gplinker.core.machine import has_nvidia_driver

_INSTALL = "install the `gpu` extra, with pip install '.[gpu]' in the checkout"


def grow_gpu_memory() -> None:
    """Takes GPU memory as it is needed, not all at once."""
    for gpu in tf.config.list_physical_devices("GPU"):
        with contextlib.suppress(RuntimeError):  # the caller's program has already started the device
            tf.config.experimental.set_memory_growth(gpu, True)


def check_gpus() -> None:
    """Warns of a GPU that TensorFlow cannot use, and refuses one for which XLA cannot compile."""
    if not tf.config.get_visible_devices("GPU"):
        if has_nvidia_driver() and not tf.config.list_physical_devices("GPU"):
            logging.getLogger(__name__).warning(
                "This machine has NVIDIA's driver, but TensorFlow can use no GPU, so it runs on the CPU. The usual "
                "cause is that CUDA's libraries are missing: %s",
                _INSTALL,
            )
        return
    try:
        tf.function(tf.math.erf, jit_compile=True)(tf.ones([8])).numpy()  # needs ptxas, and libdevice for erf
    except tf.errors.OpError as error:
        raise UserError(
            f"XLA cannot compile for the GPU, and training needs that ({error.message[:200]}). It takes ptxas and "
            f"libdevice from CUDA's compiler: {_INSTALL}. To train on the CPU, set CUDA_VISIBLE_DEVICES=-1"
        ) from error


@functools.cache
def strategy_for(devices: int | None) -> tf.distribute.Strategy:
    """Every machine in TF_CONFIG; else `devices` GPUs, by default all; else `devices` logical CPU devices."""
    grow_gpu_memory()
    gpus = tf.config.list_physical_devices("GPU")
    if gpus and devices and devices > len(gpus):
        raise UserError(f"--devices is {devices}, but this machine has {len(gpus)} GPUs")
    count = devices or len(gpus) or 1
    try:
        if os.environ.get("TF_CONFIG"):
            return join_cluster()
        if count == 1:
            return tf.distribute.get_strategy()
        if not gpus:
            logical = [tf.config.LogicalDeviceConfiguration()] * count
            tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], logical)
    except RuntimeError as error:
        raise UserError(f"devices must be chosen before TensorFlow is first used in a process: {error}") from error
    except (ValueError, KeyError) as error:
        raise UserError(f"TF_CONFIG does not describe a cluster: {error}") from error
    return tf.distribute.MirroredStrategy([f"{'GPU' if gpus else 'CPU'}:{index}" for index in range(count)])


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    """Whether this process is the one that writes."""
    return not strategy.cluster_resolver or strategy.extended.should_checkpoint

"""What this machine has, found without starting TensorFlow."""

import os


def has_nvidia_driver() -> bool:
    """On Linux or WSL, unless CUDA_VISIBLE_DEVICES hides every GPU."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not is_hidden and any(map(os.path.exists, ["/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so"]))

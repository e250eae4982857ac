"""Rotary position embedding (RoPE)."""

import numpy as np

from gplinker.backend import tf


def rotate(x: tf.Tensor) -> tf.Tensor:
    """Turns the pair (2m, 2m + 1) of `x` [..., length, size] at position t by the angle t · 10000^(−2m / size)."""
    size = x.shape[-1]
    speeds = np.repeat(10000.0 ** (-np.arange(0, size, 2) / size), 2).astype(np.float32)
    angles = tf.cast(tf.range(tf.shape(x)[-2]), tf.float32)[:, None] * speeds
    # (a, b) becomes (a, b) · cos + (−b, a) · sin. A constant matrix makes (−b, a) faster than slicing does.
    quarter_turn = tf.constant(np.kron(np.eye(size // 2), [[0, 1], [-1, 0]]), x.dtype)
    return x * tf.cast(tf.cos(angles), x.dtype) + tf.matmul(x, quarter_turn) * tf.cast(tf.sin(angles), x.dtype)

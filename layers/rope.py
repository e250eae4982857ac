"""Rotary position embedding (RoPE)."""

import functools

import numpy as np

from gplinker.backend import tf

MAX_POSITIONS = 8192


@functools.cache
def waves(size: int) -> np.ndarray:
    """The sine and the cosine [positions, size / 2, 2] of the angle t · 10000^(−2m / size).

    A table, since a runtime that computes in bfloat16 would round the angles until positions look alike.
    """
    speeds = (10000.0 ** (-np.arange(0, size, 2) / size)).astype(np.float32)
    angles = np.arange(MAX_POSITIONS, dtype=np.float32)[:, None] * speeds
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1)


def rotate(*tensors: tf.Tensor) -> list[tf.Tensor]:
    """Turns the pair (2m, 2m + 1) of each tensor [..., length, size] by its position's angle.

    The pairs' first members come out before their second ones, which leaves dot products as they are.
    """
    table = tf.constant(waves(tensors[0].shape[-1]))[: tf.shape(tensors[0])[-2]]
    sin, cos = tf.unstack(tf.cast(table, tensors[0].dtype), axis=-1)
    halves = [(x[..., 0::2], x[..., 1::2]) for x in tensors]
    return [tf.concat([even * cos - odd * sin, odd * cos + even * sin], axis=-1) for even, odd in halves]

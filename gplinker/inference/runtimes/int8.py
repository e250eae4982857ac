"""An encoder's products with weights in 8-bit integers. Attention scores, layer norms and heads stay as they are.

Each input channel has a scale of its own, which is folded into the weights, as in SmoothQuant (Xiao et al., 2023). The
bias makes up for the mean error of the rounded weights (Nagel et al., 2019).
"""

from collections.abc import Iterable, Sequence

import numpy as np

from gplinker.core.windows import Arrays
from gplinker.inference.runtimes.compiled import ov

SMOOTHING = 0.6  # at 1 each channel has all 256 levels, and the weights bear the spread; at 0 all share one scale
MARGIN = 0.05  # of a range, added at each end for values that calibration did not see
LARGEST_WEIGHT = 63  # 7 bits: a processor without VNNI adds each two products in 16 bits, which 8 would overflow


def calibrate(model: ov.Model, batches: Iterable[Arrays]) -> list[np.ndarray]:
    """The lowest, mean and highest value [3, channels] of each tensor that enters projections, from first to last."""
    ops = ov.opset13
    results = [
        ops.concat(
            [reduce(node.input_value(0), [1]) for reduce in (ops.reduce_min, ops.reduce_mean, ops.reduce_max)], 0
        )
        for node, *_ in _projections(model)
    ]
    probe = ov.Core().compile_model(ov.Model(results, model.get_parameters()), "CPU", {"ENABLE_CPU_PINNING": "NO"})
    seen = map(np.stack, zip(*(probe(batch).to_tuple() for batch in batches), strict=True))
    return [np.stack([found[:, 0].min(0), found[:, 1].mean(0), found[:, 2].max(0)]) for found in seen]


def quantize(model: ov.Model, ranges: Sequence[np.ndarray]) -> ov.Model:
    """A copy of `model` in int8, given what `calibrate` found."""
    ops, model = ov.opset13, model.clone()
    for nodes, (low, mean, high) in zip(_projections(model), ranges, strict=True):
        width = np.maximum(high - low, 1e-6)
        step = width.max() * (width / width.max()) ** SMOOTHING * (1 + 2 * MARGIN) / 255
        zero = np.round((MARGIN * width - low) / step)
        scaled = ops.add(ops.multiply(nodes[0].input_value(0), 1 / step[None, None]), zero[None, None])
        levels = ops.fake_quantize(scaled, *map(np.float32, [0, 255, 0, 255]), 256)
        for node in nodes:
            weights = _constant(node) if node.get_attributes()["transpose_b"] else _constant(node).T
            weights = weights * step  # [outputs, inputs]
            scale = np.maximum(np.abs(weights).max(axis=1, keepdims=True), 1e-12) / LARGEST_WEIGHT
            rounded = np.round(weights / scale)
            bias = (weights - rounded * scale) @ (mean / step) - (rounded * scale) @ zero
            reader = next(iter(node.output(0).get_target_inputs())).get_node()
            if reader.get_type_name() == "Add" and (own := _constant(reader)) is not None:  # one bias fuses, two do not
                node, bias = reader, bias + own
            stored = ops.multiply(ops.convert(ops.constant(rounded.astype(np.int8)), "f32"), scale)
            node.output(0).replace(ops.add(ops.matmul(levels, stored, False, True), bias.reshape(1, 1, -1)).output(0))
    model.validate_nodes_and_infer_types()
    return model


def _projections(model: ov.Model) -> list[list[ov.Node]]:
    """The encoder's products with weights. Query, key and value are one group, since they share their input."""
    groups: dict[str, list[ov.Node]] = {}
    for node in model.get_ordered_ops():
        if (
            node.get_type_name() == "MatMul"
            and "Transformer-" in node.get_friendly_name()
            and _constant(node) is not None
        ):
            groups.setdefault(node.input_value(0).get_node().get_name(), []).append(node)
    return list(groups.values())


def _constant(node: ov.Node) -> np.ndarray:
    """A node's second operand, if that is a constant."""
    operand = node.input_value(1).get_node()
    return operand.data if operand.get_type_name() == "Constant" else None  # type: ignore[return-value]

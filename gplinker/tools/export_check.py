"""Checks an exported model against the network that it was made from, element by element."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from gplinker.backend import tf
from gplinker.core.config import Head
from gplinker.core.errors import UserError
from gplinker.core.windows import Arrays
from gplinker.decoding.decoders import head_arrays
from gplinker.decoding.joint.outputs import named, reordered
from gplinker.inference.folder import ModelFolder
from gplinker.inference.runtimes.choosing import TensorFlowRuntime, open_runtime
from gplinker.inputs.batches import pad
from gplinker.models.network import Network

TOLERANCE = 2e-3  # on a logit, relative to the largest; float32 kernels differ by about 1e-5
MASKED = 1e3  # a score beyond this is a mask, whose exact value differs between engines


def largest_difference(network: Network, exported: ModelFolder) -> float:
    """Runs both on padded batches of different sizes and lengths. Raises a `UserError` if they disagree."""
    reference, runtime = TensorFlowRuntime(network.traced()), open_runtime(exported, precision="float32")
    featurizer, rng, differences = exported.featurizer(), np.random.default_rng(0), []
    words = featurizer.graph.names[:1000] if featurizer.graph and len(featurizer.graph) else exported.vocab
    for counts in [[3], [40, 17, 5]]:
        texts = [" ".join(rng.choice(words, count)) + " ." for count in counts]
        batch: Arrays = pad([featurizer.arrays(windows[0]) for windows in featurizer.windows(texts)])
        with _without_tf32():
            differences.append(compare(runtime(batch), reference(batch), exported.config.heads))
    return max(differences)


def compare(found: Arrays, expected: Arrays, heads: list[Head]) -> float:
    """The largest difference between two runtimes' outputs for one batch."""
    for name, wanted in expected.items():
        if name not in found or found[name].shape != wanted.shape:
            raise UserError(f"the export's output {name} lacks the .h5's shape {wanted.shape}; nothing was written")
    for head in heads:
        if head.kind == "graph":
            found, expected = _in_span_order(found, head), _in_span_order(expected, head)
        elif head.kind == "pairs":
            found, expected = _pairs_in_span_order(found, head), _pairs_in_span_order(expected, head)
    largest = 0.0
    for name, wanted in expected.items():
        difference = np.abs(found[name].clip(-MASKED, MASKED) - wanted.clip(-MASKED, MASKED)).max(initial=0)
        if not difference <= TOLERANCE * np.abs(wanted[np.abs(wanted) < MASKED]).max(initial=1):
            raise UserError(f"the export's output {name} differs from the .h5's by {difference}; nothing was written")
        largest = max(largest, float(difference))
    return largest


def _in_span_order(outputs: Arrays, head: Head) -> Arrays:
    """A `GraphScorer`'s outputs with the nodes ordered by span. Engines rank nodes of equal score differently."""
    rows, symmetric = [], list(head.arguments.get("symmetric", []))
    for row in range(len(outputs[f"{head.name}_0"])):
        found = named(head_arrays(outputs, head.name, row), head.arguments["labels"])
        for kind in filter(head.arguments["labels"].get, ["entities", "triggers"]):
            found = reordered(found, kind, np.lexsort(found[kind, "spans"].T[::-1]))
        if symmetric:  # such a relation is scored only from the node that was ranked first
            edges = found["relations"]
            edges[..., symmetric] = np.maximum(edges, edges.swapaxes(0, 1))[..., symmetric]
        rows.append(found.values())
    return outputs | {f"{head.name}_{index}": np.stack(arrays) for index, arrays in enumerate(zip(*rows, strict=True))}


def _pairs_in_span_order(outputs: Arrays, head: Head) -> Arrays:
    """The same for a `SpanPairScorer`, whose outputs are spans, their logits and the logits of their pairs."""
    spans, logits, pairs = (outputs[f"{head.name}_{index}"] for index in range(3))
    order, rows = np.lexsort((spans[..., 1], spans[..., 0])), np.arange(len(spans))[:, None]
    ordered = spans[rows, order], logits[rows, order], pairs[rows[..., None], order[..., None], order[:, None]]
    return outputs | {f"{head.name}_{index}": array for index, array in enumerate(ordered)}


@contextmanager
def _without_tf32() -> Iterator[None]:
    """Recent GPUs round the factors of a float32 product to 10 bits by default, which is beyond the tolerance."""
    enabled = tf.config.experimental.tensor_float_32_execution_enabled()
    tf.config.experimental.enable_tensor_float_32_execution(False)
    try:
        yield
    finally:
        tf.config.experimental.enable_tensor_float_32_execution(enabled)

"""What a student learns from: the user's texts, copies of them with other names, and the teacher's word on each."""

import math
import random
from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import ml_dtypes
import numpy as np
from tqdm import tqdm

from gplinker.backend import tf
from gplinker.backend.precision import best_precision
from gplinker.core.config import ModelConfig
from gplinker.core.heads import HEADS
from gplinker.core.records import Record, copied
from gplinker.core.windows import Arrays
from gplinker.decoding.decoders import window_scores
from gplinker.decoding.scores import Cells
from gplinker.inference.extractor import Extractor
from gplinker.inference.folder import ModelFolder
from gplinker.inference.runtimes.base import Runtime
from gplinker.inference.runtimes.choosing import TensorFlowRuntime
from gplinker.inference.runtimes.compiled import OpenVinoRuntime, convert
from gplinker.inference.runtimes.int8 import quantize
from gplinker.inputs.batches import budget_batches, pad
from gplinker.inputs.documents import joined
from gplinker.inputs.featurizer import Featurizer
from gplinker.layers.span_pairs import SpanPairScorer
from gplinker.losses.pointer import pointer_loss
from gplinker.losses.span_pairs import span_pair_loss
from gplinker.models.heads import head_outputs
from gplinker.models.network import Network, Tensors
from gplinker.training.augmentation import names_by_kind, swapped
from gplinker.training.examples import Examples, MakeTargets
from gplinker.training.joining import Joiner

PLAUSIBLE = -4.0  # the lowest teacher logit that becomes a soft label
GOLD_SHARE = 0.5
ENOUGH_TEXTS, MAX_COPIES = 8000, 3  # one copy is always made, and more until there are enough texts
SWAP_RATE = 0.6
STATE_WEIGHT = 0.5  # for each token
MAX_STATES = 2_000_000  # tokens whose hidden states are kept, in 8 bits


def varied_copies(records: Sequence[Record], others: int, seed: int) -> list[Record]:
    """Copies of the records, with names swapped for others of their kind. `others` is the number of raw texts."""
    rng = random.Random(seed)
    names = {kind: list(dict.fromkeys(found)) for kind, found in names_by_kind(records).items()}
    count = min(max(math.ceil((ENOUGH_TEXTS - others) / max(len(records), 1)) - 1, 1), MAX_COPIES)
    copies = ((record, swapped(record, names, SWAP_RATE, rng)) for _ in range(count) for record in records)
    return [copy for record, copy in copies if copy["text"] != record["text"]]


def half_joined(records: list[Record], student: Featurizer, seed: int) -> list[Record]:
    """Shows a student whose windows hold several sentences that separate texts have no links."""
    half = records[1::2]
    windows = student.windows([record["text"] for record in half])
    lengths = [sum(len(window.ids) for window in found) for found in windows]
    groups = Joiner(dict(enumerate(half)), lengths, student.config.max_length)(range(len(half)), random.Random(seed))
    return [*records[::2], *(joined(half[index] for index in group) for group in groups)]


def teacher_labels(teacher: Extractor, texts: Sequence[str]) -> list[Record]:
    return list(map(copied, tqdm(teacher.stream(texts), "The teacher reads", len(texts), unit=" texts", mininterval=2)))


def has_soft_labels(config: ModelConfig) -> bool:
    """Whether each head gives scores that its loss can take as labels. A CRF and a joint graph do not."""
    return all(HEADS[head.kind].takes_soft_labels for head in config.heads)


def runtime_with_hidden(folder: ModelFolder, teacher: Extractor) -> Runtime:
    """Runs the teacher as `teacher` does, and also gives its last hidden states."""
    if isinstance(teacher.runtime, TensorFlowRuntime):
        return TensorFlowRuntime(folder.network(best_precision()).traced(with_hidden=True))
    model = convert(folder.network(), with_hidden=True)
    return OpenVinoRuntime(quantize(model, folder.ranges) if folder.ranges else model)


def soft_examples(
    teacher: Runtime, student: Featurizer, labelled: Sequence[Record], raw: Sequence[str], targets: MakeTargets
) -> Examples:
    """Each cell that the teacher finds at all plausible is a soft label, averaged with the gold where there is any.

    `teacher` is from `runtime_with_hidden`. It reads what the student will read.
    """
    texts = [*(record["text"] for record in labelled), *raw]
    windows = [(index, window) for index, group in enumerate(student.windows(texts)) for window in group]
    lengths, taught, states = [len(window.ids) for _, window in windows], {}, {}
    with_states = bisect(list(accumulate(lengths)), MAX_STATES)
    batches = list(budget_batches(lengths, teacher.batch_tokens))
    for batch in tqdm(batches, "The teacher reads", unit=" batches", mininterval=2):
        outputs = teacher(pad([student.arrays(windows[index][1]) for index in batch]))
        for row, index in enumerate(batch):
            taught[index] = _plausible(window_scores(student.config, outputs, row, lengths[index]))
            if index < with_states:
                states[index] = outputs["hidden"][row, : lengths[index]].astype(ml_dtypes.float8_e4m3fn)

    def example(index: int) -> Arrays:
        text, window = windows[index]
        unknown = np.zeros((lengths[index], student.config.encoder["hidden_size"]))
        arrays = student.arrays(window) | {"states": states.get(index, unknown).astype(np.float32)}
        gold = targets(labelled[text], window, student.config) if text < len(labelled) else None
        for name, (cells, logits) in taught[index].items():
            truth = 1 / (1 + np.exp(-logits))
            if gold is not None:
                cells, truth = _with_gold(cells, truth, gold[f"gold_{name}"])
            arrays |= {f"gold_{name}": cells.astype(np.int32), f"truth_{name}": truth.astype(np.float32)}
        return arrays

    source = [*labelled, *({"text": text} for text in raw)]
    return Examples(student, lengths, lambda indices, _: list(map(example, indices)), source)


def soft_loss(network: Network, batch: Tensors) -> tf.Tensor:
    """The multilabel cross-entropy with soft labels, summed over every label of every head.

    To that comes the squared error of the last hidden states, which tell far more about a text than its few labels.
    """
    hidden, mask = network.encode(batch)
    losses = [
        span_pair_loss(layer, hidden, mask, batch)[:, None]
        if isinstance(layer, SpanPairScorer)
        else pointer_loss(
            head_outputs(layer, hidden, mask), batch[f"gold_{name}"], batch[f"truth_{name}"], mask_zero=True
        )
        for name, layer in network.heads.items()
    ]
    known = tf.cast(tf.reduce_any(batch["states"] != 0, axis=2), tf.float32)
    errors = tf.reduce_mean(tf.square(hidden - batch["states"]), axis=2) * known
    return tf.reduce_sum(tf.concat([*losses, STATE_WEIGHT * errors], axis=1), axis=1)


def _plausible(scores: dict[str, Any]) -> dict[str, Cells]:
    """The teacher's logits that become soft labels, by the name of their targets."""
    cells = {name: head.cells(PLAUSIBLE) for name, head in scores.items()}
    if pairs := scores.get("pairs"):
        cells["mentions"] = np.pad(pairs.spans, [(0, 0), (1, 0)]), pairs.logits
    return cells


def _with_gold(cells: np.ndarray, truth: np.ndarray, gold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shares = np.concatenate([(1 - GOLD_SHARE) * truth, np.full(len(gold), GOLD_SHARE)])
    merged, rows = np.unique(np.concatenate([cells, gold]), axis=0, return_inverse=True)
    return merged, np.bincount(rows.ravel(), shares, len(merged))

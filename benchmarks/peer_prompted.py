"""The networks of UIE and GLiNER, which are told their labels in the input, at their published base sizes.

Weights are random, batches are sorted by length, and decoding is free. Both read BERT's tokens, and a label takes two.
The second argument is the precision, and the third the number of labels.
"""

import sys
from collections.abc import Callable

import torch
import transformers
from peer_torch import DEVICE, PRECISION, sorted_batches
from timing import rate, run

LABELS, LABEL_TOKENS, MAX_WIDTH, SPAN_SIZE = int(sys.argv[3]), 2, 12, 512


def uie() -> tuple[torch.nn.Module, Callable]:
    """ERNIE 3.0 base, which has BERT's shape, reads the text once for each label, and marks starts and ends."""
    encoder, marks = transformers.BertModel(transformers.BertConfig(), add_pooling_layer=False), torch.nn.Linear(768, 2)

    def score(tokens: torch.Tensor) -> list:
        prompted = torch.nn.functional.pad(tokens, (LABEL_TOKENS + 1, 0), value=1)
        return [(marks(encoder(prompted, attention_mask=prompted > 0)[0]) > 1e3).nonzero() for _ in range(LABELS)]

    return torch.nn.ModuleList([encoder, marks]), score


def gliner() -> tuple[torch.nn.Module, Callable]:
    """DeBERTa-v3 base reads all labels and the text. An LSTM follows, and a vector for each span of up to 12 tokens."""
    sizes = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "intermediate_size": 3072}
    positions = {"relative_attention": True, "position_buckets": 256, "pos_att_type": ["p2c", "c2p"]}
    config = transformers.DebertaV2Config(**sizes, **positions, share_att_key=True, position_biased_input=False)
    encoder, narrow = transformers.DebertaV2Model(config), torch.nn.Linear(768, SPAN_SIZE)
    lstm = torch.nn.LSTM(SPAN_SIZE, SPAN_SIZE // 2, bidirectional=True, batch_first=True)
    start, end, label, span = (
        torch.nn.Sequential(
            torch.nn.Linear(inputs * SPAN_SIZE, 4 * SPAN_SIZE),
            torch.nn.ReLU(),
            torch.nn.Linear(4 * SPAN_SIZE, SPAN_SIZE),
        )
        for inputs in (1, 1, 1, 2)
    )

    def score(tokens: torch.Tensor) -> list:
        prompt = LABELS * (LABEL_TOKENS + 1)
        prompted = torch.nn.functional.pad(tokens, (prompt, 0), value=1)
        hidden = narrow(encoder(prompted, attention_mask=(prompted > 0).long())[0])
        words, labels = lstm(hidden[:, prompt:])[0], label(hidden[:, : prompt : LABEL_TOKENS + 1])
        starts, ends = start(words), end(words)
        spans = torch.cat([torch.cat([starts, ends.roll(-width, 1)], -1) for width in range(MAX_WIDTH)], 1)
        return (span(spans.relu()) @ labels.mT > 1e3).nonzero()

    return torch.nn.ModuleList([encoder, narrow, lstm, start, end, label, span]), score


def predict(job: dict) -> Callable:
    def timer(model: torch.nn.Module, score: Callable, count: int) -> Callable:
        model.eval().to(DEVICE, getattr(torch, PRECISION))

        @torch.inference_mode()
        def extract(texts: list[str]) -> list:
            return [score(batch.to(DEVICE)) for batch in sorted_batches(job["vocab"], texts)]

        return lambda: rate(extract, [job["texts"][:count]])

    timers = {"UIE": timer(*uie(), 6), "GLiNER": timer(*gliner(), 16)}
    return lambda: {name: time() for name, time in timers.items()}


if __name__ == "__main__":
    run(sys.argv[1], predict=predict)

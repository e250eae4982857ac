"""PyTorch at its best: transformers' BERT on batches sorted by length, on a GPU if there is one.

Training has autocast, fused Adam, and our batches, frozen layers and dropout. Weights are random, which does not change
the time. The head finds nothing, so decoding is free. The second argument is bfloat16, int8 or float32.
"""

import sys
from collections.abc import Callable
from functools import cache

import tokenizers
import torch
import transformers
from timing import dense_batch, latency, rate, run

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
PRECISION = sys.argv[2]
tokenizer = cache(tokenizers.BertWordPieceTokenizer)


class Pointer(torch.nn.Module):
    """BERT and an efficient GlobalPointer, without its rotary positions."""

    def __init__(self, job: dict) -> None:
        super().__init__()
        sizes = {name: value for name, value in job["encoder"].items() if name != "model"}
        self.encoder = transformers.BertModel(transformers.BertConfig(**sizes), add_pooling_layer=False)
        self.pairs = torch.nn.Linear(sizes["hidden_size"], 128)
        self.labels = torch.nn.Linear(128, 2 * len(job["labels"]))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        projected = self.pairs(self.encoder(tokens, attention_mask=tokens > 0)[0])
        (query, key), (rows, columns) = projected.chunk(2, -1), self.labels(projected).mT.chunk(2, 1)
        return ((query @ key.mT)[:, None] + rows[..., None] + columns[:, :, None]).float()


def train(job: dict) -> Callable:
    model = Pointer(job).to(DEVICE).train()
    for part in [model.encoder.embeddings, *model.encoder.encoder.layer[: job["frozen"]]]:
        part.requires_grad_(False)
    optimizer = torch.optim.Adam([weight for weight in model.parameters() if weight.requires_grad], 2e-5, fused=True)

    def step(batch: list) -> None:
        tokens, gold = (torch.from_numpy(array).to(DEVICE) for array in dense_batch(batch, len(job["labels"])))
        with torch.autocast(DEVICE, torch.bfloat16, enabled=PRECISION == "bfloat16"):
            scores = model(tokens)
        sides = (torch.where(gold == side, scores * sign, -1e9).flatten(2) for side, sign in [(0, 1), (1, -1)])
        loss = sum(torch.nn.functional.softplus(side.logsumexp(-1)).mean() for side in sides)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()

    return lambda: {corpus: rate(step, batches["by_length"]) for corpus, batches in job["corpora"].items()}


def sorted_batches(vocab: str, texts: list[str], tokens: int = 1024) -> list[torch.Tensor]:
    """Padded token ids, about `tokens` in a batch."""
    rows, batches = sorted((found.ids for found in tokenizer(vocab).encode_batch(texts)), key=len, reverse=True), []
    while rows:
        size = max(tokens // len(rows[0]), 1)
        batches.append(torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows[:size])), batch_first=True))
        rows = rows[size:]
    return batches


def predict(job: dict) -> Callable:
    model, device = Pointer(job).eval(), "cpu" if PRECISION == "int8" else DEVICE
    if PRECISION == "int8":
        model = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear}, torch.qint8)
    else:
        model.to(device, getattr(torch, PRECISION))

    @torch.inference_mode()
    def extract(texts: list[str]) -> list:
        return [(model(batch.to(device)) > 1e3).nonzero().tolist() for batch in sorted_batches(job["vocab"], texts)]

    return lambda: {"file": rate(extract, [job["texts"]]), "one": latency(extract, [job["short"]])}


if __name__ == "__main__":
    run(sys.argv[1], train=train, predict=predict)

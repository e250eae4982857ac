"""bert4torch as it ships, and PyTorch at its best: transformers' BERT in bfloat16, with fused Adam.

Weights are random, which does not change the time. The heads find nothing, so decoding is free for these peers.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import torch
import transformers
from bert4torch.layers import EfficientGlobalPointer, GlobalPointer
from bert4torch.losses import MultilabelCategoricalCrossentropy
from bert4torch.models import build_transformer_model
from bert4torch.tokenizers import Tokenizer
from timing import dense_batch, latency, rate, run

BEST = sys.argv[2] == "bfloat16"


def pointer_model(job: dict, head: type) -> tuple[torch.nn.Module, Callable]:
    sizes = {name: value for name, value in job["encoder"].items() if name != "model"}
    if BEST:
        encoder = transformers.BertModel(transformers.BertConfig(**sizes), add_pooling_layer=False)
    else:
        (config := Path(sys.argv[1]).with_name("bert4torch_config.json")).write_text(json.dumps(sizes))
        encoder = build_transformer_model(config_path=str(config), model="bert", segment_vocab_size=0)
    pointer = head(sizes["hidden_size"], len(job["labels"]), 64)

    def score(tokens: torch.Tensor) -> torch.Tensor:
        mask = (tokens > 0).long()
        hidden = encoder(tokens, attention_mask=mask)[0] if BEST else encoder([tokens])
        return pointer(hidden.float(), mask).float()

    return torch.nn.ModuleList([encoder, pointer]), score


def train(job: dict) -> dict:
    model, score = pointer_model(job, EfficientGlobalPointer if BEST else GlobalPointer)
    optimizer, loss = torch.optim.Adam(model.parameters(), 2e-5, fused=BEST), MultilabelCategoricalCrossentropy()

    def step(batch: list) -> None:
        tokens, gold = map(torch.from_numpy, dense_batch(batch, len(job["labels"])))
        with torch.autocast("cpu", torch.bfloat16, enabled=BEST):
            scores = score(tokens)
        loss(scores.flatten(2), gold.flatten(2)).backward()
        optimizer.step()
        optimizer.zero_grad()

    step([{"tokens": [101] * 8, "gold": []}] * 16)
    return {corpus: rate(step, batches["shuffled"]) for corpus, batches in job["corpora"].items()}


@torch.inference_mode()
def predict(job: dict) -> dict:
    (model, score), tokenizer = pointer_model(job, EfficientGlobalPointer), Tokenizer(job["vocab"], do_lower_case=True)
    model.eval()[0].to(torch.bfloat16 if BEST else torch.float32)

    def extract(texts: list[str]) -> list:
        ids = [torch.tensor(tokenizer.encode(text)[0]) for text in texts]
        return (score(torch.nn.utils.rnn.pad_sequence(ids, batch_first=True)) > 1e3).nonzero().tolist()

    texts = job["texts"][:192]
    extract(texts[:4])
    return {
        "file": rate(extract, [texts[k : k + 32] for k in range(0, len(texts), 32)]),
        "one": latency(extract, [job["short"]]),
    }


if __name__ == "__main__":
    run(sys.argv[1], train=train, predict=predict)

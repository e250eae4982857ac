"""Encoders against bert4keras's own, and what is said when a checkpoint is wrong."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from gplinker import UserError
from gplinker.backend import tf
from gplinker.core.config import Head, ModelConfig
from gplinker.inference.runtimes import compiled
from gplinker.inference.runtimes.choosing import TensorFlowRuntime
from gplinker.layers import fast
from gplinker.models import build_transformer_model
from gplinker.models.encoder import ARCHITECTURES, build_encoder
from gplinker.models.network import Network
from gplinker.models.pretrained import open_encoder
from support import LEGACY, assert_close, in_long_tier, make_encoder

pytestmark = pytest.mark.slow

TOKENS = np.array([[2, 7, 8, 9, 10, 3], [2, 11, 3, 0, 0, 0]], np.int32)


def load(folder, precision="float32", length=64, **options):
    pretrained = open_encoder(folder, **options)
    config = ModelConfig(
        "ner",
        ["A"],
        [Head("entities", "efficient", ["A"], {"heads": 1, "head_size": 64})],
        pretrained.settings,
        {},
        length,
    )
    pretrained.load_into(network := Network(config, build_encoder(config, precision)))
    return network


def google_checkpoint(folder, architecture, **sizes):
    """Saves a random bert4keras encoder, and returns it."""
    shutil.copy(LEGACY / "encoder/vocab.txt", folder)
    config = json.loads((LEGACY / "encoder/bert_config.json").read_text()) | sizes
    (folder / "bert_config.json").write_text(json.dumps(config | {"use_relative_position": architecture == "nezha"}))
    stock = build_transformer_model(model=architecture, return_keras_model=False, **config)
    rng, tensors = np.random.default_rng(0), {}
    for layer, names in stock.variable_mapping().items():
        for name, weight in zip(names, stock.layers[layer].weights if layer in stock.layers else [], strict=False):
            tensors[name] = weight.assign(rng.normal("gamma" in name, weight.shape[0] ** -0.5, weight.shape))
    tf.raw_ops.SaveV2(
        prefix=str(folder / "model.ckpt"),
        tensor_names=list(tensors),
        shape_and_slices=[""] * len(tensors),
        tensors=list(tensors.values()),
    )
    return stock.model


@pytest.mark.parametrize(
    "architecture", ["bert", "roformer", *in_long_tier(*sorted(set(ARCHITECTURES) - {"bert", "roberta", "roformer"}))]
)
def test_every_architecture_equals_bert4keras_in_every_runtime(architecture, tmp_path):
    stock = google_checkpoint(tmp_path, architecture, **{"embedding_size": 16} if architecture == "albert" else {})
    if architecture == "roformer":
        with pytest.raises(UserError, match="--architecture"):
            load(tmp_path)
    stated = {"architecture": architecture} if architecture == "roformer" else {}
    network, wanted = load(tmp_path, **stated), stock([TOKENS, 0 * TOKENS]).numpy()[TOKENS > 0]
    assert_close(network.encode({"tokens": tf.constant(TOKENS)})[0][TOKENS > 0], wanted, 1e-5)
    assert_close(
        load(tmp_path, "bfloat16", **stated).encode({"tokens": tf.constant(TOKENS)})[0][TOKENS > 0], wanted, 0.05
    )
    found = compiled.OpenVinoRuntime(compiled.convert(network), "float32")({"tokens": TOKENS})
    for outputs in (found, TensorFlowRuntime(network.traced())({"tokens": TOKENS})):  # these run without the padding
        for row, tokens in enumerate(TOKENS):
            alone = tokens[None, tokens > 0]
            factors = network.heads["entities"](stock([alone, 0 * alone]), factored=True)
            for index, factor in enumerate(factors):
                part = outputs[f"entities_{index}"][row, : factor.shape[1], : factor.shape[2]]
                assert_close(np.maximum(part, -50), np.maximum(factor[0], -50), 1e-4)
    saved = [[layer.name for layer in model.layers if layer.weights] for model in (network.encoder.model, stock)]
    assert saved[0] == saved[1]


@pytest.mark.parametrize("positions", [1, 4200])  # XLA chooses other kernels from 4,096 rows on
def test_the_fused_training_kernels_give_bert4keras_gradients(tmp_path, positions):
    tokens = np.tile(TOKENS, [-(-positions // TOKENS.size), 1])
    sizes = {"hidden_size": fast.MIN_FUSED_WIDTH, "intermediate_size": fast.MIN_FUSED_WIDTH, "num_hidden_layers": 1}
    stock = google_checkpoint(tmp_path, "bert", **sizes, hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    gradients = []
    for model in (load(tmp_path).encoder.model, stock):
        with tf.GradientTape() as tape, fast.training_with(tf.constant([0, 0], tf.int64)):
            total = tf.reduce_sum(tf.sin(model([tokens, 0 * tokens]))[tokens > 0]) / len(tokens)
        gradients.append(
            np.concatenate([np.ravel(tf.convert_to_tensor(g)) for g in tape.gradient(total, model.weights)])
        )
    assert_close(*gradients, 1e-5)


def test_xla_gives_the_eager_gradients_of_a_large_batch():
    def gradients(upstream, x, gamma):  # a layer norm's, in one kernel
        _, mean, spread = fast._layer_norm(x, gamma, gamma, 1e-12)
        return fast._layer_norm_gradients.python_function(upstream, x, gamma, mean, spread)

    arrays = [tf.random.stateless_normal([4096, 1, 256], [0, seed]) for seed in range(2)] + [tf.ones(256)]
    for fused, eager in zip(tf.function(gradients, jit_compile=True)(*arrays), gradients(*arrays), strict=True):
        np.testing.assert_allclose(fused, eager, atol=1e-3)


def test_dropout_keeps_the_mean_and_follows_its_seed():
    def masks(seed):
        with fast.training_with(tf.constant([seed, 0], tf.int64)):
            return [fast.dropout(tf.ones([301, 333]), 0.1).numpy() for _ in range(2)]

    first, second = masks(1)
    assert (first == 0).mean() == pytest.approx(0.1, abs=0.005) and first.mean() == pytest.approx(1, abs=0.005)
    assert (first == masks(1)[0]).all() and (first != second).any() and (first != masks(2)[0]).any()


def test_a_hugging_face_encoder_equals_the_formula(tmp_path):
    stored = load_file(make_encoder(tmp_path, layers=1) / "model.safetensors")

    def dense(x, name):
        return x @ stored[f"encoder.layer.0.{name}.weight"].T + stored[f"encoder.layer.0.{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return x * stored[f"{name}.LayerNorm.weight"] + stored[f"{name}.LayerNorm.bias"]

    rows = {"word": TOKENS[0], "position": range(6), "token_type": [0]}
    x = norm(sum(stored[f"embeddings.{name}_embeddings.weight"][ids] for name, ids in rows.items()), "embeddings")
    q, k, v = (dense(x, f"attention.self.{name}").reshape(6, 2, 16) for name in ("query", "key", "value"))
    weights = np.exp(np.einsum("ihd,jhd->hij", q, k) / 4)
    mixed = np.einsum("hij,jhd->ihd", weights / weights.sum(-1, keepdims=True), v).reshape(6, 32)
    x = norm(x + dense(mixed, "attention.output.dense"), "encoder.layer.0.attention.output")
    x = norm(x + dense(tf.nn.gelu(dense(x, "intermediate.dense")).numpy(), "output.dense"), "encoder.layer.0.output")
    assert_close(load(tmp_path).encode({"tokens": tf.constant(TOKENS)})[0][0], x, 1e-5)


def test_positions_past_the_pretrained_ones_stay_exact_in_bfloat16(encoder):
    network, batch = (
        load(encoder, length=700),
        {"tokens": np.random.default_rng(0).integers(5, 600, (1, 700), np.int32)},
    )
    short = {"tokens": tf.constant(TOKENS)}
    assert_close(network.encode(short)[0], load(encoder).encode(short)[0], 1e-5)
    wanted = TensorFlowRuntime(network.traced())(batch)["entities_0"]
    found = compiled.OpenVinoRuntime(compiled.convert(network))(batch)["entities_0"]
    assert_close(found[np.isfinite(wanted)], wanted[np.isfinite(wanted)], 0.03)


@pytest.mark.parametrize(
    ("value", "message"), [(None, "lacks the tensor"), (np.zeros(3, np.float32), r"has shape \(3,\)")]
)
def test_a_missing_or_misshapen_tensor_is_named(value, message, tmp_path):
    tensors = load_file(make_encoder(tmp_path) / "model.safetensors") | {"encoder.layer.1.output.dense.bias": value}
    save_file({name: array for name, array in tensors.items() if array is not None}, tmp_path / "model.safetensors")
    with pytest.raises(UserError, match=message) as error:
        load(tmp_path)
    assert "layer_1/output/dense/bias" in str(error.value)


def test_an_unsupported_architecture_is_named(tmp_path):
    (make_encoder(tmp_path) / "config.json").write_text('{"model_type": "deberta"}')
    with pytest.raises(UserError, match="deberta"):
        open_encoder(tmp_path)


def test_an_unreachable_hub_names_the_ways_round_it():
    with pytest.raises(UserError, match=r"HF_ENDPOINT.*local folder"):
        open_encoder("nobody/no-such-model")  # the tests run offline

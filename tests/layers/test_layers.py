"""Our heads against bert4keras's own."""

import itertools

import numpy as np
import pytest

from gplinker.backend import keras, tf
from gplinker.backend.precision import computing_in
from gplinker.layers import EfficientGlobalPointer, GlobalPointer
from gplinker.losses import multilabel_categorical_crossentropy
from gplinker.models import build_transformer_model
from support import LEGACY, assert_close, in_long_tier

from bert4keras import layers as original  # isort: skip

pytestmark = pytest.mark.slow

POINTERS = [GlobalPointer, EfficientGlobalPointer]
INPUTS = tf.constant(np.random.default_rng(0).normal(size=(3, 7, 10)), tf.float32)
MASK = tf.sequence_mask([7, 4, 1])


def value_and_gradients(layer, mask):
    with tf.GradientTape() as tape:
        tape.watch(INPUTS)
        scores = layer(INPUTS, mask=mask)
        total = tf.reduce_sum(tf.sin(tf.where(tf.math.is_finite(scores), scores, 0)))
    return [scores, *tape.gradient(total, [INPUTS, *layer.weights])]


@pytest.mark.parametrize("pointer", POINTERS)
@pytest.mark.parametrize(("rope", "bias", "tril", "padded"), list(itertools.product([True, False], repeat=4)))
def test_values_and_gradients_equal_the_originals(pointer, rope, bias, tril, padded):
    ours, theirs = (kind(3, 8, rope, bias, tril) for kind in (pointer, getattr(original, pointer.__name__)))
    ours(INPUTS), theirs(INPUTS)
    rng = np.random.default_rng(1)
    theirs.set_weights([rng.normal(0, 0.3, weight.shape) for weight in theirs.weights])
    ours.set_weights(theirs.get_weights())
    mask = MASK if padded else None
    for found, wanted in zip(value_and_gradients(ours, mask), value_and_gradients(theirs, mask), strict=True):
        assert_close(found, wanted, 1e-5)


def test_factors_add_up_to_the_scores():
    layer = EfficientGlobalPointer(3, 8)
    pairs, rows, columns = (factor.numpy() for factor in layer(INPUTS, mask=MASK, factored=True))
    assert_close(pairs[:, None] + rows[..., None] + columns[:, :, None], layer(INPUTS, mask=MASK), 1e-6)


def test_an_encoder_without_a_checkpoint_starts_with_different_queries_and_keys():
    encoder = build_transformer_model(str(LEGACY / "encoder/bert_config.json"))
    query, _, key, *_ = encoder.get_layer("Transformer-0-MultiHeadSelfAttention").get_weights()
    assert (query != key).all()


def test_an_odd_size_is_refused_with_rope():
    with pytest.raises(ValueError, match="head_size=7"):
        GlobalPointer(2, 7)


@pytest.mark.parametrize(
    ("pointer", "precision"), [(EfficientGlobalPointer, "bfloat16"), *in_long_tier((GlobalPointer, "float32"))]
)
def test_a_users_own_script_fits_saves_and_loads(pointer, precision, tmp_path):
    def loss(y_true, y_pred):
        flat = (tf.shape(y_pred)[0], 2, -1)
        return multilabel_categorical_crossentropy(tf.reshape(y_true, flat), tf.reshape(y_pred, flat))

    tokens = np.array([[2, 7, 8, 9, 3], [2, 10, 11, 3, 0]])
    inputs, gold = [tokens, 0 * tokens], np.zeros((2, 2, 5, 5))
    gold[0, 1, 1, 2] = gold[1, 0, 2, 2] = 1
    with computing_in(precision):
        encoder = build_transformer_model(
            str(LEGACY / "encoder/bert_config.json"), str(LEGACY / "encoder/bert_model.ckpt")
        )
        model = keras.Model(encoder.input, pointer(2, 16)(encoder.output))
        model.compile(keras.optimizers.legacy.Adam(5e-3), loss)
        model.fit(inputs, gold, epochs=100, verbose=0)
        scores = model(inputs).numpy()
        model.save(tmp_path / "whole.h5")
        again = keras.models.load_model(tmp_path / "whole.h5", compile=False)
        assert_close(again(inputs), scores, 1e-6)
    assert scores.dtype == np.float32
    assert ((scores > 0) == gold).all()
    assert np.isneginf(scores[1, :, :, 4]).all()

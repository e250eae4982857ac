import numpy as np
import pytest

from gplinker.backend import keras, tf
from gplinker.layers.aggregator import Aggregator

RNG = np.random.default_rng(0)
LINKED = np.array([[0, 1, 0, 1, 1], [0, 0, 0, 0, 0]], bool)
INPUTS = [RNG.normal(size=(2, 5, 8)).astype(np.float32), RNG.normal(size=(2, 5, 6)).astype(np.float32), LINKED]


def randomised(layer):
    layer(INPUTS)
    layer.set_weights([np.random.default_rng(i).normal(0, 0.4, w.shape) for i, w in enumerate(layer.weights)])
    return layer


@pytest.mark.parametrize("policy", ["float32", "mixed_bfloat16", "mixed_float16"])
def test_it_starts_as_the_identity_with_finite_gradients(policy):
    layer = Aggregator(dtype=policy, entity_output=False)
    with tf.GradientTape() as tape:
        hidden, entities = layer([tf.constant(array) for array in INPUTS])
        loss = tf.reduce_sum(hidden)
    assert tf.reduce_all(hidden == tf.cast(INPUTS[0], layer.compute_dtype))
    assert not entities.numpy()[~LINKED].any()
    assert all(np.isfinite(gradient).all() for gradient in tape.gradient(loss, layer.weights))


def test_it_equals_the_formulas_on_the_linked_tokens_alone():
    layer = randomised(Aggregator(entity_heads=2, intermediate_size=7))
    hidden, entities = (output.numpy() for output in layer(INPUTS))
    w, e = INPUTS[0][LINKED][None], INPUTS[1][LINKED][None]
    heads = []
    for block in np.split(layer.attention_input(e).numpy()[0], 2, axis=1):
        query, key, value = np.split(block, 3, axis=1)
        weights = np.exp(query @ key.T / np.sqrt(3))
        heads.append(weights / weights.sum(1, keepdims=True) @ value)
    e = layer.attention_norm(e + layer.attention_output(np.hstack(heads)))
    h = keras.activations.gelu(layer.from_token(w) + layer.from_entity(e))
    np.testing.assert_allclose(hidden[LINKED][None], w + layer.to_token(h), atol=1e-5)
    np.testing.assert_allclose(entities[LINKED][None], layer.entity_norm(e + layer.to_entity(h)), atol=1e-5)
    assert (hidden[~LINKED] == INPUTS[0][~LINKED]).all()


def test_config_and_padding_mask():
    layer = randomised(Aggregator(3, 9, entity_output=False))
    inputs = [keras.Input((None, 8)), keras.Input((None, 6)), keras.Input((None,), dtype="bool")]
    outputs = Aggregator.from_config(layer.get_config())([keras.layers.Masking()(inputs[0]), *inputs[1:]])
    assert outputs[0]._keras_mask is not None and outputs[0].shape.as_list() == [None, None, 8]
    model = keras.Model(inputs, outputs)
    model.set_weights(layer.get_weights())
    np.testing.assert_allclose(model(INPUTS)[0], layer(INPUTS)[0], atol=1e-6)


def test_a_few_steps_make_the_entity_readable_from_the_token():
    keras.utils.set_random_seed(0)
    rng, layer, optimizer = (
        np.random.default_rng(0),
        Aggregator(entity_output=False),
        keras.optimizers.legacy.Adam(1e-3),
    )
    table = rng.normal(0, 0.1, (4, 100)).astype(np.float32)
    for _ in range(30):
        types, hidden = rng.integers(0, 4, (8, 6)), rng.normal(size=(8, 6, 32)).astype(np.float32)
        with tf.GradientTape() as tape:
            logits = layer([hidden, table[types], np.ones((8, 6), bool)])[0][..., :4]
            loss = tf.nn.sparse_softmax_cross_entropy_with_logits(types, logits)
        optimizer.minimize(loss, layer.weights, tape=tape)
    assert (np.argmax(logits, -1) == types).mean() > 0.9

"""Each of Hugging Face's model types against the token ids and hidden states that transformers gave."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import gplinker
from gplinker import Extractor, UserError
from gplinker.core.config import Head, ModelConfig
from gplinker.core.manifest import read_checksums
from gplinker.data import sample
from gplinker.inference.runtimes import compiled
from gplinker.inference.runtimes.choosing import TensorFlowRuntime
from gplinker.inputs.batches import pad
from gplinker.inputs.tokens import Tokenizer
from gplinker.models.model_types import MODEL_TYPES
from gplinker.models.network import Network
from gplinker.models.pretrained import open_encoder
from gplinker.tools.distill import distill
from gplinker.tools.export import export
from gplinker.tools.export_check import compare
from gplinker.tools.pretrain import pretrain
from support import LEGACY, OVERFIT, in_long_tier, read_lines, write_lines

ENCODERS = LEGACY.with_name("encoders")
HEADS = [Head("entities", "efficient", ["A"], {"heads": 1, "head_size": 64})]


def load(folder, length=94):
    pretrained = open_encoder(folder)
    pretrained.load_into(network := Network(ModelConfig("ner", ["A"], HEADS, pretrained.settings, {}, length)))
    return network


def expected(kind):
    return json.loads((ENCODERS / kind / "expected.json").read_text())


def assert_equals_transformers(folder, kind):
    pretrained, wanted = open_encoder(folder), expected(kind)
    tokenizer = Tokenizer(pretrained.vocab, **pretrained.tokenizer)
    rows = [[tokenizer.start_id, *tokens.ids, tokenizer.end_id] for tokens in tokenizer.encode(list(wanted))]
    assert rows == list(wanted.values())
    hidden, mask = load(folder).encode(pad([{"tokens": np.int32(row)} for row in rows]))
    np.testing.assert_allclose(hidden[mask], np.load(ENCODERS / kind / "expected.npy"), rtol=0, atol=1e-4)


def change(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


@pytest.mark.parametrize("kind", MODEL_TYPES)
def test_ids_and_hidden_states_equal_transformers(kind):
    assert_equals_transformers(ENCODERS / kind, kind)


def test_a_folder_from_modelscope_loads(copy_encoder):
    """It has vocab.txt and files of its own, and a task's model may keep the encoder under any name."""
    folder, vocab = copy_encoder("roformer"), open_encoder(ENCODERS / "roformer").vocab
    (folder / "tokenizer.json").unlink()
    (folder / "vocab.txt").write_text("\n".join(vocab) + "\n", encoding="utf-8")
    for name in ("configuration.json", ".msc", ".mv"):
        (folder / name).write_text('{"framework": "pytorch", "task": "fill-mask"}')
    tensors = load_file(weights := folder / "model.safetensors")
    save_file({name.replace("roformer.", "encoder."): value for name, value in tensors.items()}, weights)
    assert_equals_transformers(folder, "roformer")


def test_id_0_inside_a_text_is_a_token_and_not_padding():
    hidden, mask = load(ENCODERS / "roberta").encode({"tokens": np.int32([[0, 9, 0, 2, 0], [0, 9, 8, 2, 0]])})
    assert mask.numpy().tolist() == [[True] * 4 + [False]] * 2 and np.abs(hidden[0, 1] - hidden[1, 1]).max() > 1e-3


@pytest.mark.parametrize(
    ("kind", "fields", "message"),
    [
        ("bert", {"model_type": "deberta-v2"}, f"deberta-v2 model, and only .*: {', '.join(MODEL_TYPES)}$"),
        ("bert", {"position_embedding_type": "relative_key"}, "relative_key"),
        ("bert", {"hidden_act": "mish"}, "activation mish"),
        ("roformer", {"rotary_value": True}, "rotary_value"),
        ("albert", {"num_hidden_groups": 2}, "num_hidden_groups"),
        ("ernie", {"model_type": "bert"}, "encoder tensor bert/embeddings/task_type_embeddings"),
    ],
)
def test_what_would_not_be_the_pretrained_model_is_refused(kind, fields, message, copy_encoder):
    change((folder := copy_encoder(kind)) / "config.json", **fields)
    with pytest.raises(UserError, match=message):
        load(folder)


def test_the_settings_may_keep_only_the_lower_layers(copy_encoder):
    change((folder := copy_encoder("bert")) / "config.json", num_hidden_layers=1)
    assert load(folder).encoder.num_hidden_layers == 1


def test_a_vocabulary_without_capitals_is_lower_cased_and_keeps_its_accents(copy_encoder):
    (folder := copy_encoder("distilbert")).joinpath("tokenizer.json").unlink()
    (folder / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\ncafe\ncafé\n", encoding="utf-8")
    pretrained = open_encoder(folder)  # its tokenizer_config.json says not to lower-case
    assert Tokenizer(pretrained.vocab, **pretrained.tokenizer).encode(["Café"])[0].ids.tolist() == [5]


def test_added_tokens_keep_their_ids(copy_encoder):
    folder = copy_encoder("bert")
    file = open_encoder(folder).vocab
    added = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))["added_tokens"]
    added.append(added[0] | {"id": len(file), "content": "石桥银行", "special": False})
    change(folder / "tokenizer.json", added_tokens=added)
    change(folder / "config.json", vocab_size=len(file) + 1)
    [tokens] = Tokenizer(open_encoder(folder).vocab).encode(["在石桥银行"])
    assert (tokens.ids.tolist(), tokens.ends.tolist()) == ([file.index("在"), len(file)], [1, 5])


@pytest.mark.parametrize("kind", ["roberta", "distilbert", "albert"])
def test_the_masked_language_head_is_found(kind):
    assert {"cls/predictions/transform/LayerNorm/gamma", "cls/predictions/output_bias"} <= (
        open_encoder(ENCODERS / kind).tensors().keys()
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["nezha", *in_long_tier("distilbert", "albert")])
def test_the_compiled_model_equals_tensorflow_past_the_pretrained_positions(kind):
    network, ids = load(ENCODERS / kind, 200), np.random.default_rng(0).integers(5, 500, 150, np.int32)
    batch = pad([{"tokens": ids}, {"tokens": ids[:9]}])
    found = compiled.OpenVinoRuntime(compiled.convert(network), "float32")(batch)
    assert compare(found, TensorFlowRuntime(network.traced())(batch), HEADS) < 1e-3


def places(record):
    return {(entity["start"], entity["end"], entity["label"]) for entity in record["entities"]}


@pytest.mark.long
@pytest.mark.parametrize("kind", MODEL_TYPES)
def test_training_long_texts_distilling_and_export(kind, tmp_path):
    text, out = "Zoë saw 北京 and café 😀 today.", tmp_path / "model"
    entities = [
        {"start": text.index(word), "end": text.index(word) + len(word), "label": "A"} for word in ("北京", "café")
    ]
    data = write_lines(tmp_path / "train.jsonl", [record := {"text": text, "entities": entities}] * 4)
    rates = OVERFIT | {"learning_rate": 1e-2, "head_learning_rate": 3e-2}
    model = gplinker.train("ner", data, encoder=ENCODERS / kind, out=out, epochs=60, **rates)
    assert places(model.predict([text])[0]) == places(record)
    [document] = model.predict(["\n".join([text.replace(" and", "\n  and")] * 20)])
    assert [entity["text"] for entity in document["entities"]] == ["北京", "café"] * 20
    assert model.config.training["encoder_name"] == str(ENCODERS / kind)

    assert export(out, tmp_path / "onnx", "onnx")["largest_difference"] < 1e-2
    assert export(out, tmp_path / "int8", int8=data)["f1_after"] == 1
    vocab = "tokenizer.json" if kind in ("roberta", "xlm-roberta", "albert") else "vocab.txt"
    assert vocab in read_checksums(out).keys() & read_checksums(tmp_path / "int8").keys()
    student = distill(out, train=data, out=tmp_path / "student", layers=1, epochs=60, **rates)
    assert places(student.predict([text])[0]) == places(record)
    assert student.config.training["encoder_name"] == str(ENCODERS / kind)

    (out / vocab).write_bytes((out / vocab).read_bytes()[:-1])
    with pytest.raises(UserError, match=f"{vocab} is damaged"):
        Extractor.load(out)


@pytest.mark.slow
def test_pretraining_keeps_the_tokenizer_file(tmp_path, untrained):
    pretrain(train=read_lines(sample.TRAIN)[:4], encoder=ENCODERS / "xlm-roberta", out=tmp_path, epochs=1)
    assert open_encoder(tmp_path).vocab.content == (ENCODERS / "xlm-roberta/tokenizer.json").read_bytes()

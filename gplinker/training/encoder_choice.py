"""Chooses an encoder by the script of the data, and refuses one that cannot read it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gplinker.core.errors import UserError, log
from gplinker.inference.folder import ModelFolder
from gplinker.inputs.folding import fold_characters
from gplinker.inputs.tokens import Tokenizer
from gplinker.inputs.wordpiece import IDEOGRAPH
from gplinker.models.pretrained import Pretrained, open_encoder
from gplinker.training.settings import DEFAULT_ENCODER, Encoder
from gplinker.training.tool_settings import DistillSettings

ENGLISH_ENCODER, MULTILINGUAL_ENCODER = "google-bert/bert-base-cased", "FacebookAI/xlm-roberta-base"
SAMPLE_TEXTS, SAMPLE_CHARACTERS = 500, 1000  # spread evenly over the data, and from the start of each
LETTERS_PER_IDEOGRAPH = 3  # an ideograph says about as much as this many letters
COMMON_IDEOGRAPHS = 3000  # a vocabulary that was made for Chinese has at least these
_LETTER, _KANA = re.compile(r"[^\W\d_]"), re.compile("[\u3041-\u3096\u30a1-\u30fa]")
_ENGLISH_WORDS = {"the", "of", "and", "with", "that", "from", "for", "by"}  # over a tenth of English prose


class Script(NamedTuple):
    description: str
    encoder: str
    ideographs: float  # their share of the writing


def script_of(texts: Sequence[str]) -> Script:
    """Latin script counts as English only if its commonest words are there. The multilingual encoder takes the rest."""
    text = " ".join(_sample(texts))
    letters, ideographs = len(_LETTER.findall(text)), len(IDEOGRAPH.findall(text))
    share = ideographs / (ideographs + (letters - ideographs) / LETTERS_PER_IDEOGRAPH) if letters else 1.0
    if share >= 0.5 and len(_KANA.findall(text)) <= 0.1 * letters:
        return Script("Chinese", DEFAULT_ENCODER, share)
    words = re.findall("[a-z]+", text.lower())
    if sum(map(len, words)) >= 0.97 * letters and sum(word in _ENGLISH_WORDS for word in words) >= 0.04 * len(words):
        return Script("English", ENGLISH_ENCODER, share)
    return Script("neither mostly Chinese nor English prose", MULTILINGUAL_ENCODER, share)


def choose_encoder(texts: Sequence[str], settings: Encoder | DistillSettings, weights: bool = True) -> Pretrained:
    """Opens `--encoder`, or without it the encoder for the texts' script."""
    name = settings.encoder or DEFAULT_ENCODER
    if "encoder" not in settings.model_fields_set:
        description, name, _ = script_of(texts)
        log(f"The data is {description}, so the encoder is {name}. --encoder chooses another.")
    return open_encoder(name, settings.architecture, weights)


def encoder_for(texts: Sequence[str], settings: Encoder | DistillSettings) -> Pretrained:
    """The encoder to train on these texts. One that cannot read them is refused."""
    if (pretrained := choose_encoder(texts, settings)).ours:
        ModelFolder.open(pretrained.folder)  # a damaged vocabulary must not pass for one of another language
    if problem := why_unreadable(texts, pretrained):
        raise UserError(problem)
    return pretrained


def why_unreadable(texts: Sequence[str], pretrained: Pretrained) -> str | None:
    """A message that names a fitting encoder, if this one was not made for the texts' language."""
    sample, script, tokenizer = _sample(texts), script_of(texts), Tokenizer(pretrained.vocab, **pretrained.tokenizer)
    letters = unknown = pieces = 0
    for text, (ids, starts, ends) in zip(sample, tokenizer.encode(sample), strict=True):
        counts = np.array([len(_LETTER.findall(text, start, end)) for start, end in zip(starts, ends, strict=True)])
        letters += len(_LETTER.findall(text))
        unknown += int(counts[ids == tokenizer.unknown_id].sum())
        pieces += int(np.count_nonzero(counts))
    chinese_tokens = sum(bool(IDEOGRAPH.search(token)) for token in pretrained.vocab)
    is_chinese = chinese_tokens > len(pretrained.vocab) / 4
    if is_chinese and script.description == "Chinese":  # the right language, however small the vocabulary
        return None
    if unknown > letters / 2:
        reason = f"{min(unknown / letters, 1):.0%} of its letters become the unknown token"
    elif tokenizer.reads_spaces and pieces > 1.5 * letters:
        reason = "most of its letters fall apart into bytes"
    elif script.ideographs < 0.1 and is_chinese and chinese_tokens > COMMON_IDEOGRAPHS:
        reason = "it was pretrained on Chinese, and the data has next to none"
    else:
        return None
    name = pretrained.origin["encoder_name"]
    fitting = "an encoder that was pretrained on its language" if name == script.encoder else script.encoder
    return f"the encoder {name} cannot read this data: {reason}. Give --encoder {fitting}"


def _sample(texts: Sequence[str]) -> list[str]:
    return [fold_characters(text[:SAMPLE_CHARACTERS]) for text in texts[:: len(texts) // SAMPLE_TEXTS + 1]]

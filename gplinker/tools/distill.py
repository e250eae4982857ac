"""Distilling: a student learns from a trained model. It is cut out of that model, or is a small pretrained encoder."""

import dataclasses
import os
import random
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from gplinker.core.config import ModelConfig
from gplinker.core.errors import UserError, log
from gplinker.core.records import Record
from gplinker.core.tasks import TASKS
from gplinker.inference.extractor import Extractor
from gplinker.inference.folder import ModelFolder
from gplinker.inference.quantizing import quantized, sample
from gplinker.inference.runtimes.cache import compiled_model
from gplinker.inference.runtimes.compiled import OpenVinoRuntime, convert
from gplinker.inputs.featurizer import Featurizer
from gplinker.metrics.scoring import score
from gplinker.models.encoder import build_encoder
from gplinker.models.heads import start_at_priors
from gplinker.models.network import Network
from gplinker.models.pretrained import Pretrained, open_encoder
from gplinker.tools.students import lessons, sizing
from gplinker.tools.students.pruning import Pruner
from gplinker.training.augmentation import Augmenter
from gplinker.training.corpus import labels_in, load_corpus, load_texts
from gplinker.training.encoder_choice import encoder_for
from gplinker.training.examples import Examples, make_examples
from gplinker.training.preparation import make_config, with_dropout
from gplinker.training.run import Run
from gplinker.training.settings import MAX_EPOCHS
from gplinker.training.stages import held_out_texts
from gplinker.training.tool_settings import DistillSettings
from gplinker.training.validation import evaluator

DEFAULT_LAYERS = 4
EFFORT = 1.2  # the products in a student's training, against those in its teacher's
PRUNING_TOKENS, TIMED_TOKENS = 10_000, 3000


def distill(model: str | Path, **given: Any) -> Extractor | None:
    """Trains a student of `model`, with the options of `gplinker distill`, and reports on the two."""
    settings, source = DistillSettings.of(**given), open_encoder(Path(model))
    config = _teachers_config(source, settings)
    run, script = Run(settings, always_int8=bool(settings.speedup)), import_module(TASKS[config.task].script)
    corpus, raw, teacher = load_corpus(settings), load_texts(settings.unlabelled, settings), Extractor.load(model)
    unquantised = cache(lambda: Extractor(teacher.featurizer, OpenVinoRuntime(compiled_model(ModelFolder.open(model)))))

    # The texts. Without labels in them, the teacher's own predictions are the gold.
    is_labelled = bool(labels_in(corpus.train, *set(TASKS[config.task].sections) - {"arguments"}))
    records = corpus.train if is_labelled else lessons.teacher_labels(teacher, corpus.texts)
    held = set() if corpus.dev else held_out_texts(records, settings.seed)
    dev = corpus.dev or [record for record in records if record["text"] in held]
    records = [record for record in records if record["text"] not in held]
    copies = lessons.varied_copies(records, len(raw), settings.seed)
    timed = sample(teacher.featurizer, corpus.texts, TIMED_TOKENS)

    # The student's size, and its first weights.
    if settings.encoder:
        source = encoder_for(corpus.texts, settings)
        fresh = make_config(config.task, config.labels, config.heads, corpus.texts, source, settings)
        length = settings.max_length or max(fresh.max_length, config.max_length)
        config = dataclasses.replace(config, encoder=fresh.encoder, tokenizer=fresh.tokenizer, max_length=length)
        initialize: Callable[[Network], None] = source.load_into
    else:
        config, initialize = _pruned(teacher, unquantised, source, records, timed, script, settings, run)
    student = Featurizer(config, source.vocab, teacher.featurizer.graph, teacher.featurizer.vectors)

    if lessons.has_soft_labels(config) and not settings.encoder:
        copies = lessons.half_joined(copies, student, settings.seed) if config.unit == "window" else copies
        raw += [record["text"] for record in copies]
        labelled, raw = (records, raw) if is_labelled else ([], [record["text"] for record in records] + raw)
        runtime, loss = lessons.runtime_with_hidden(ModelFolder.open(model), teacher), lessons.soft_loss
        examples = lessons.soft_examples(runtime, student, labelled, raw, script.targets)
    else:
        taught = records + lessons.teacher_labels(teacher, raw + [record["text"] for record in copies])
        examples = make_examples(taught, student, script.targets, Augmenter(taught, config, settings))
        loss = script.loss
    settings = settings.model_copy(update={"epochs": _epochs(teacher.config, config, len(records), examples, settings)})
    with run.scope():
        network = Network(config, build_encoder(config, run.precision))
        if settings.encoder:
            start_at_priors(network.pointers(), examples.targets, examples.lengths)
        initialize(network)
    evaluate = evaluator(network, student, dev, settings.tune_threshold)
    for epoch in run.epochs(network, loss, examples, settings, source, dev):
        if epoch.is_best(evaluate()):
            run.save(epoch)
    if finished := run.finish(records):
        speedup = sizing.speedup_of(finished, unquantised(), timed)
        log(f"The student is {speedup:.1f} times as fast as its unquantised teacher.")
        where = "dev" if corpus.dev else "training texts that the student has not seen, though its teacher may have"
        _log_scores(finished, unquantised(), dev or records, where if dev else "the training texts")
    return finished


def _teachers_config(source: Pretrained, settings: DistillSettings) -> ModelConfig:
    """Refuses what cannot work, before any data is read."""
    if not (config := source.ours) or config.task not in TASKS:
        raise UserError(f"{source.folder} is not a trained ner, re, ee or joint model")
    if settings.out.resolve() == source.folder.resolve():
        raise UserError("--out is the teacher's own folder; choose another")
    if settings.encoder:
        settings.refuse("cuts a student out of the teacher, so it cannot go with --encoder", "speedup", "layers")
        return config
    settings.refuse("needs --encoder", "architecture")
    if settings.speedup and os.environ.get("TF_CONFIG"):
        raise UserError("--speedup times one machine, so it cannot run under TF_CONFIG")
    depth, layers = config.encoder["num_hidden_layers"], settings.layers or DEFAULT_LAYERS
    if (settings.layers or 0) > depth or (not settings.speedup and layers >= depth):
        raise UserError(f"--layers is {layers}, and the teacher has only {depth}")
    if (settings.max_length or 0) > config.max_length:
        raise UserError(
            f"--max-length is {settings.max_length}, and the teacher reads windows of only {config.max_length}"
        )
    return config


def _pruned(
    teacher: Extractor,
    unquantised: Callable[[], Extractor],
    source: Pretrained,
    records: list[Record],
    timed: Sequence[str],
    script: ModuleType,
    settings: DistillSettings,
    run: Run,
) -> tuple[ModelConfig, Callable[[Network], None]]:
    """The configuration of a student that is cut out of the teacher, and what gives a network its weights."""
    featurizer, rng = teacher.featurizer, random.Random(settings.seed)
    examples = make_examples(rng.sample(records, min(len(records), 1000)), featurizer, script.targets, hide_rate=0)
    if not examples.lengths:
        raise UserError("the training data holds no text")
    count = max(PRUNING_TOKENS * len(examples.lengths) // sum(examples.lengths), 1)
    chosen = examples.batch(rng.sample(range(len(examples.lengths)), min(count, len(examples.lengths))), 0)
    log("Ranking the teacher's heads and inner units.")
    pruner = Pruner(
        ModelFolder.open(source.folder).network("float32" if run.precision == "float16" else run.precision),
        script.loss,
        chosen,
    )
    length, weights = settings.max_length or teacher.config.max_length, {}

    def config_of(sizes: sizing.Sizes) -> ModelConfig:
        return dataclasses.replace(teacher.config, encoder=with_dropout(sizes, settings.dropout), max_length=length)

    def cut(sizes: sizing.Sizes) -> Network:
        pruner.fill(network := Network(config_of(sizes)))
        weights[sizing.describe(sizes)] = network.model.get_weights()
        return network

    def measure(sizes: sizing.Sizes) -> float:
        int8 = quantized(convert(cut(sizes)), featurizer, timed).model
        return sizing.speedup_of(Extractor(featurizer, OpenVinoRuntime(int8)), unquantised(), timed)

    earlier = run.folder.earlier_identity()
    if not settings.speedup:
        sizes = teacher.config.encoder | {"num_hidden_layers": settings.layers or DEFAULT_LAYERS}
    elif [*map(earlier.get, ["speedup", "layers", "encoder"])] == [settings.speedup, settings.layers, source.digest()]:
        sizes = earlier["sizes"]  # timing them again might choose others
    else:
        sizes = sizing.search(teacher.config.encoder, settings.speedup, settings.layers, measure)
    start = weights.get(sizing.describe(sizes)) or cut(sizes).model.get_weights()
    return config_of(sizes), lambda network: network.model.set_weights(start)


def _epochs(
    teacher: ModelConfig, student: ModelConfig, texts: int, examples: Examples, settings: DistillSettings
) -> int:
    """A smaller student needs more epochs, and each costs less. The teacher is taken to have learnt `texts`."""
    if settings.epochs or not examples.lengths:
        return settings.epochs or 1
    passes = texts * resolve_name(TASKS[teacher.task].settings).of(train=[], out=".").epochs_for(texts)
    affordable = passes * sizing.products(teacher.encoder) / len(examples.source) / sizing.products(student.encoder)
    return min(max(round(EFFORT * affordable), settings.epochs_for(len(examples.lengths))), MAX_EPOCHS)


def _log_scores(student: Extractor, teacher: Extractor, records: Sequence[Record], where: str) -> None:
    ours, theirs = (score(records, model.predict(records), model.config) for model in (student, teacher))
    log(f"F1 on {where}:")
    for section in filter(theirs.__contains__, ours):
        log(f"  {section}: teacher {theirs[section]['f1']:.2%}, student {ours[section]['f1']:.2%}")

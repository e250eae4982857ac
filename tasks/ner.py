"""Entities with GlobalPointer: one head scores every (start token, end token) for every type.

python tasks/ner.py --train train.json --dev dev.json --out runs/ner
"""

from gplinker.backend import tf
from gplinker.core.config import Head, ModelConfig
from gplinker.core.errors import exit_with_message
from gplinker.core.records import SOFT_LABEL, Record
from gplinker.core.windows import Arrays, Window
from gplinker.decoding.crf import flatten
from gplinker.decoding.overlaps import has_flat_entities
from gplinker.inference.extractor import Extractor
from gplinker.layers import EfficientGlobalPointer
from gplinker.layers.crf import CRFTagger
from gplinker.losses import sparse_multilabel_categorical_crossentropy
from gplinker.losses.crf import crf_loss
from gplinker.losses.pointer import pointer_loss
from gplinker.models.encoder import build_encoder
from gplinker.models.heads import head, head_class, head_outputs, start_at_priors
from gplinker.models.network import Network, Tensors
from gplinker.training.augmentation import Augmenter
from gplinker.training.continuing import inherit, old_model, with_old_labels
from gplinker.training.corpus import Corpus, load_corpus
from gplinker.training.encoder_choice import encoder_for
from gplinker.training.examples import make_examples, soft_targets
from gplinker.training.preparation import make_featurizer
from gplinker.training.run import Run
from gplinker.training.settings import EntitySettings
from gplinker.training.upper_bound import log_data_report
from gplinker.training.validation import evaluator

# In a flat model, overlapping candidates split the probability between them, so the best one often scores under 0.5.
# One that has learnt its texts by heart also doubts new names too much.
THRESHOLD, FLAT_THRESHOLD, OVERFIT_THRESHOLD = 0.5, 0.3, 0.2


def heads(labels: list[str], corpus: Corpus, settings: EntitySettings, old: ModelConfig | None = None) -> list[Head]:
    layer = head_class(settings.head) or EfficientGlobalPointer
    if layer is CRFTagger:
        settings.refuse("does nothing with --head crf", "rope")
        return [head("entities", CRFTagger(len(labels)), labels)]
    return [head("entities", layer(len(labels), 64, RoPE=settings.rope), labels)]


def targets(record: Record, window: Window, config: ModelConfig) -> Arrays:
    """The entities in a window as rows of (type, start, end), each with its label: 1, or an old model's score."""
    gold, truth = soft_targets(
        ((config.labels.index(entity["label"]), *place), entity.get(SOFT_LABEL, 1.0))
        for entity in record["entities"]
        if (place := window.locate(entity)) and entity["label"] in config.labels
    )
    if config.heads[0].kind == "crf":
        return {"gold_entities": flatten(gold)}  # tags cannot nest
    return {"gold_entities": gold, "truth_entities": truth}


def loss(network: Network, batch: Tensors) -> tf.Tensor:
    """The loss [batch]: the sparse multilabel cross-entropy over all spans, averaged over types."""
    hidden, mask = network.encode(batch)
    layer, gold = network.heads["entities"], batch["gold_entities"]
    outputs = head_outputs(layer, hidden, mask)
    if isinstance(layer, CRFTagger):
        return crf_loss(outputs, gold, mask)
    losses = pointer_loss(
        outputs, gold, batch["truth_entities"], crossentropy=sparse_multilabel_categorical_crossentropy
    )
    return tf.reduce_mean(losses, axis=1)


def train(settings: EntitySettings) -> Extractor | None:
    run = Run(settings)

    # The data, and the pretrained encoder. That may be one of our models, whose labels and settings are then kept.
    corpus = load_corpus(settings)
    pretrained = encoder_for(corpus.texts, settings)
    settings, old = inherit(settings, "ner", pretrained), old_model("ner", pretrained)
    corpus = with_old_labels(corpus, "ner", pretrained)
    labels = sorted(corpus.labels("entities", known=old.labels if old else ()))

    # Windows and their targets.
    featurizer = make_featurizer("ner", labels, heads(labels, corpus, settings, old), corpus, pretrained, settings)
    config = featurizer.config
    config.flat = has_flat_entities(corpus.train) if settings.flat is None else settings.flat
    if_flat = OVERFIT_THRESHOLD if settings.overfits(len(corpus.train)) else FLAT_THRESHOLD
    config.threshold = old.threshold if old else if_flat if config.flat else THRESHOLD
    examples = make_examples(corpus.train, featurizer, targets, Augmenter(corpus.train, config, settings))
    log_data_report(corpus, featurizer, targets)

    # The bert4keras encoder with the heads on top, under the tf.distribute strategy.
    with run.scope():
        network = Network(config, build_encoder(config, run.precision))
        if settings.prior_bias:
            start_at_priors(network.pointers(), examples.targets, examples.lengths)
        pretrained.load_into(network)

    # After each epoch: decode dev, score it, and save model.h5 if it is the best so far.
    evaluate = evaluator(network, featurizer, corpus.dev, settings.tune_threshold)
    for epoch in run.epochs(network, loss, examples, settings, pretrained, corpus.dev):
        if epoch.is_best(evaluate()):
            run.save(epoch)
    return run.finish(corpus.train)


if __name__ == "__main__":
    with exit_with_message():
        train(EntitySettings.from_command_line(__doc__))

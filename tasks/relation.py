"""Relations with GPLinker: three heads find subjects and objects, link their starts, and link their ends.

By default, a fourth head types the entities, and a fifth scores each pair of spans from the text between them.

    python tasks/relation.py --train train.json --dev dev.json --out runs/re
"""

from gplinker.backend import tf
from gplinker.core.config import Head, ModelConfig
from gplinker.core.errors import UserError, exit_with_message
from gplinker.core.records import Record
from gplinker.core.windows import Arrays, Window
from gplinker.decoding.overlaps import has_flat_spans
from gplinker.decoding.relations import OBJECT, SUBJECT
from gplinker.inference.extractor import Extractor
from gplinker.layers import EfficientGlobalPointer
from gplinker.layers.span_pairs import SpanPairScorer
from gplinker.losses import sparse_multilabel_categorical_crossentropy
from gplinker.losses.pointer import pointer_loss
from gplinker.losses.span_pairs import span_pair_loss
from gplinker.models.encoder import build_encoder
from gplinker.models.heads import head, head_class, head_outputs, start_at_priors
from gplinker.models.network import Network, Tensors
from gplinker.training.augmentation import Augmenter
from gplinker.training.continuing import inherit, old_model, with_old_labels
from gplinker.training.corpus import Corpus, load_corpus
from gplinker.training.encoder_choice import encoder_for
from gplinker.training.examples import make_examples, pair_targets, target_indices
from gplinker.training.preparation import make_featurizer
from gplinker.training.relation_labels import allowed_types, entity_types, typed_spans
from gplinker.training.run import Run
from gplinker.training.settings import RelationSettings
from gplinker.training.upper_bound import log_data_report
from gplinker.training.validation import evaluator

THRESHOLD = 0.2  # a triple has the lowest of several scores, so 0.5 loses too many


def heads(labels: list[str], corpus: Corpus, settings: RelationSettings, old: ModelConfig | None = None) -> list[Head]:
    pointer, types = head_class(settings.head) or EfficientGlobalPointer, entity_types(corpus, old)
    allowed = allowed_types(corpus, settings.symmetric, old)
    found = [
        head("spans", pointer(2, 64, RoPE=settings.rope), ["subject", "object"]),
        # An object may stand before its subject, at any distance: no triangle mask, and no positions.
        head(
            "starts", pointer(len(labels), 64, RoPE=False, tril_mask=False), labels, types=allowed * settings.span_pairs
        ),
        head("ends", pointer(len(labels), 64, RoPE=False, tril_mask=False), labels),
    ]
    if settings.entity_types and not types:
        raise UserError("--entity-types needs typed entities, and the training data has none")
    if settings.entity_types or (settings.span_pairs and types):
        found.append(head("entities", pointer(len(types), 64, RoPE=settings.rope), types))
    return [*found, head("pairs", SpanPairScorer(len(labels)), labels)] if settings.span_pairs else found


def targets(record: Record, window: Window, config: ModelConfig) -> Arrays:
    links = []  # (predicate, subject, object), each span as (start, end)
    for relation in record["relations"]:
        subject, object_ = window.locate(relation["subject"]), window.locate(relation["object"])
        if subject and object_ and relation["label"] in config.labels:
            predicate = config.labels.index(relation["label"])
            links += [
                (predicate, subject, object_),
                *[(predicate, object_, subject)] * (relation["label"] in config.symmetric),
            ]
    types = config.head("entities").labels if config.has_head("entities") else []
    typed = [(span["label"], place) for span in typed_spans(record) if (place := window.locate(span))]
    rows = {
        "spans": [row for _, subject, object_ in links for row in [(SUBJECT, *subject), (OBJECT, *object_)]],
        "starts": [(predicate, subject[0], object_[0]) for predicate, subject, object_ in links],
        "ends": [(predicate, subject[1], object_[1]) for predicate, subject, object_ in links],
        "entities": [(types.index(label), *place) for label, place in typed if label in types],
    }
    gold = {f"gold_{name}": target_indices(indices) for name, indices in rows.items()}
    return gold | pair_targets([place for _, place in typed], links)


def loss(network: Network, batch: Tensors) -> tf.Tensor:
    """The loss [batch]: GPLinker's, summed over every label of every pointer, and the pair scorer's."""
    hidden, mask = network.encode(batch)
    losses = []
    for name, layer in network.heads.items():
        if isinstance(layer, SpanPairScorer):
            losses.append(span_pair_loss(layer, hidden, mask, batch)[:, None])
        else:
            outputs, gold = head_outputs(layer, hidden, mask), batch[f"gold_{name}"]
            losses.append(
                pointer_loss(outputs, gold, mask_zero=True, crossentropy=sparse_multilabel_categorical_crossentropy)
            )
    return tf.reduce_sum(tf.concat(losses, axis=1), axis=1)


def train(settings: RelationSettings) -> Extractor | None:
    run = Run(settings)

    # The data, and the pretrained encoder. That may be one of our models, whose labels and settings are then kept.
    corpus = load_corpus(settings)
    pretrained = encoder_for(corpus.texts, settings)
    settings, old = inherit(settings, "re", pretrained), old_model("re", pretrained)
    corpus = with_old_labels(corpus, "re", pretrained)
    labels = corpus.labels("relations", known=old.labels if old else ())

    # Windows and their targets.
    featurizer = make_featurizer("re", labels, heads(labels, corpus, settings, old), corpus, pretrained, settings)
    config = featurizer.config
    config.flat = settings.span_pairs and has_flat_spans(corpus.train) and (not old or old.flat)
    config.outputs_entity_types = settings.entity_types
    config.threshold = old.threshold if old else THRESHOLD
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
        train(RelationSettings.from_command_line(__doc__))

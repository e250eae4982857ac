"""Entities, relations and events together, with OneIE: one head finds nodes, and labels them and their edges.

Global features score the graph as a whole.

    python tasks/joint.py --train train.json --dev dev.json --out runs/joint
"""

from collections import Counter

from gplinker.backend import tf
from gplinker.core.config import Head, ModelConfig
from gplinker.core.errors import UserError, exit_with_message, log
from gplinker.core.records import Record
from gplinker.core.windows import Arrays, Window
from gplinker.decoding.joint.annotations import Annotations
from gplinker.decoding.joint.constraints import graph_labels
from gplinker.decoding.joint.coordination import distributive_roles
from gplinker.decoding.joint.features import feature_numbers
from gplinker.decoding.joint.gold import gold_arrays
from gplinker.decoding.joint.graph import UNTYPED, GraphSchema
from gplinker.decoding.joint.rivals import Rivals
from gplinker.decoding.overlaps import is_flat
from gplinker.inference.extractor import Extractor
from gplinker.layers.crf import CRFTagger
from gplinker.layers.graph_classifiers import node_types
from gplinker.layers.graph_scorer import GraphScorer
from gplinker.losses import sparse_multilabel_categorical_crossentropy
from gplinker.losses.crf import crf_loss
from gplinker.losses.graph import edge_truth, global_loss, local_loss, with_wrong_nodes
from gplinker.losses.negatives import hard_negatives
from gplinker.losses.pointer import pointer_loss
from gplinker.models.encoder import build_encoder
from gplinker.models.heads import head, head_outputs, start_at_priors
from gplinker.models.network import Network, Tensors
from gplinker.training.augmentation import Augmenter
from gplinker.training.continuing import inherit, old_model, with_old_labels
from gplinker.training.corpus import Corpus, load_corpus
from gplinker.training.encoder_choice import encoder_for
from gplinker.training.examples import make_examples
from gplinker.training.preparation import make_featurizer
from gplinker.training.relation_labels import allowed_types
from gplinker.training.run import Run
from gplinker.training.settings import JointSettings
from gplinker.training.upper_bound import log_data_report
from gplinker.training.validation import evaluator

THRESHOLD, LOCAL_THRESHOLD = 0.5, 0.4  # without global features to raise them, edges score low


def heads(labels: list[str], corpus: Corpus, settings: JointSettings, old: ModelConfig | None = None) -> list[Head]:
    gold = [Annotations.of(record) for record in corpus.train]
    if not any(graph.triggers or graph.relations or set(graph.entities.values()) - {UNTYPED} for graph in gold):
        raise UserError("the training data has no entity, relation or trigger; for events without triggers, train ee")
    for reason, count in sorted(sum((graph.unfit for graph in gold), Counter()).items()):
        log(f"Not learnt as they stand, since a joint graph cannot hold them: {count:,} {reason}.")
    described = graph_labels(gold, settings.symmetric, settings.patterns, old.heads[0].labels if old else (), labels)
    schema = GraphSchema.from_labels(described)
    features = len(feature_numbers(schema)) if settings.global_features else 0
    if features and settings.xla:
        raise UserError("--xla cannot compile the global loss; drop it, or pass --no-global-features")
    symmetric = [label for label, both_ways in enumerate(schema.symmetric) if both_ways]
    context, boundaries = (
        old.heads[0].arguments.get(name, False) if old else not settings.is_original
        for name in ("context", "boundaries")
    )
    # The identifier, which finds the nodes, is an EfficientGlobalPointer, a GlobalPointer or the paper's CRF.
    scorer = GraphScorer(
        schema.sizes(),
        symmetric,
        features,
        identifier=settings.head or "efficient",
        rope=settings.rope,
        context=context,
        boundaries=boundaries,
    )
    # Pattern files allow more combinations of types than the data shows. So may an old model that did not list its own.
    is_listed = not settings.patterns and (not old or old.heads[0].options.get("types"))
    types = allowed_types(corpus, settings.symmetric, old) if is_listed else []
    distributive = old.heads[0].options.get("distributive", {}) if old else {}
    distributive = distributive | ({} if settings.is_original else distributive_roles(corpus.train))
    return [head("graph", scorer, described, beam_width=settings.beam_width, types=types, distributive=distributive)]


def targets(record: Record, window: Window, config: ModelConfig) -> Arrays:
    """Nodes as rows of (label, start, end), and edges as rows of (source node, target node, label)."""
    graph, gold = config.head("graph"), Annotations.of(record).placed(window)
    gold = gold.flat() if graph.arguments["identifier"] == "crf" else gold  # tags cannot nest
    return {f"gold_{kind}": rows for kind, rows in gold_arrays(gold, GraphSchema.from_labels(graph.labels)).items()}


def loss(network: Network, batch: Tensors) -> tf.Tensor:
    """The loss [batch] of finding the nodes, and of their types, edges and global features."""
    hidden, mask = network.encode(batch)
    scorer, gold = network.heads["graph"], {name.removeprefix("gold_"): rows for name, rows in batch.items()}
    losses = []
    for kind, finder in scorer.finders.items():
        outputs = head_outputs(finder, hidden, mask)
        if isinstance(finder, CRFTagger):
            losses.append(crf_loss(outputs, gold[kind], mask))
        else:
            untyped = tf.minimum(gold[kind], [0, tf.int32.max, tf.int32.max])  # padding stays −1
            losses.append(pointer_loss(outputs, untyped, crossentropy=sparse_multilabel_categorical_crossentropy)[:, 0])
            if kind == "entities":  # a wrong trigger gets no such lesson, since its arguments may still be right
                gold[kind] = with_wrong_nodes(gold[kind], hard_negatives(outputs, untyped, hidden, mask))

    spans = {kind: gold[kind][..., 1:] for kind in scorer.finders}
    logits = scorer.classify(hidden, spans, gold["entities"][..., 0])
    truth = {
        kind: tf.one_hot(gold[kind][..., 0], table.shape[-1])
        if kind in scorer.finders
        else edge_truth(gold[kind], table)
        for kind, table in logits.items()
    }
    losses.append(local_loss(logits, truth))
    if scorer.features:
        rivals = Rivals(GraphSchema.from_labels(network.config.head("graph").labels))
        if "entities" in truth:
            truth["entities"] = node_types(logits["entities"], spans["entities"], gold["entities"][..., 0])
        losses.append(global_loss(logits, truth, scorer.feature_weights(), rivals))
    return tf.add_n(losses)


def decoding(corpus: Corpus, settings: JointSettings) -> tuple[bool, float]:
    """Whether the output is flat, and its threshold."""
    nodes = [list(kind) for gold in map(Annotations.of, corpus.train) for kind in (gold.entities, gold.triggers)]
    flat = is_flat(nodes) if settings.flat is None else settings.flat
    return flat, THRESHOLD if settings.global_features else LOCAL_THRESHOLD


def train(settings: JointSettings) -> Extractor | None:
    run = Run(settings)

    # The data, and the pretrained encoder. That may be one of our models, whose labels and settings are then kept.
    corpus = load_corpus(settings)
    pretrained = encoder_for(corpus.texts, settings)
    settings, old = inherit(settings, "joint", pretrained), old_model("joint", pretrained)
    corpus = with_old_labels(corpus, "joint", pretrained)
    labels = corpus.labels("entities", "relations", "events", known=old.labels if old else ())

    # Windows and their targets.
    featurizer = make_featurizer("joint", labels, heads(labels, corpus, settings, old), corpus, pretrained, settings)
    config = featurizer.config
    config.flat, threshold = decoding(corpus, settings)
    config.threshold = old.threshold if old else threshold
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
        train(JointSettings.from_command_line(__doc__))

"""The kinds of head. Each is declared here and nowhere else, by the names of its parts."""

from typing import NamedTuple


class HeadKind(NamedTuple):
    layer: str
    scores: str = "gplinker.decoding.scores:DenseScores"  # reads one window's outputs, for a decoder
    is_pointer: bool = True  # it takes GlobalPointer's arguments, and scores every pair of tokens
    takes_soft_labels: bool = True  # so a student can learn its teacher's scores, and not only its records


HEADS = {
    "efficient": HeadKind("gplinker.layers:EfficientGlobalPointer", "gplinker.decoding.scores:FactoredScores"),
    "standard": HeadKind("gplinker.layers:GlobalPointer"),
    "grouped": HeadKind(
        "gplinker.layers.grouped_global_pointer:GroupedGlobalPointer", "gplinker.decoding.scores:FactoredScores", False
    ),
    "pairs": HeadKind("gplinker.layers.span_pairs:SpanPairScorer", "gplinker.decoding.scores:PairScores", False),
    "crf": HeadKind("gplinker.layers.crf:CRFTagger", "gplinker.decoding.crf:TaggedScores", False, False),
    "graph": HeadKind("gplinker.layers.graph_scorer:GraphScorer", "gplinker.decoding.scores:raw_scores", False, False),
    "predictor": HeadKind(
        "gplinker.layers.token_predictor:TokenPredictor", "gplinker.decoding.scores:raw_scores", False, False
    ),
}
POINTERS = tuple(name for name, kind in HEADS.items() if kind.is_pointer)

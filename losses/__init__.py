"""The multilabel cross-entropy, log(1 + Σ_gold e^−s) + log(1 + Σ_other e^s), in three forms."""

from gplinker.losses.factored import factored_multilabel_categorical_crossentropy
from gplinker.losses.multilabel import multilabel_categorical_crossentropy, sparse_multilabel_categorical_crossentropy

__all__ = [
    "factored_multilabel_categorical_crossentropy",
    "multilabel_categorical_crossentropy",
    "sparse_multilabel_categorical_crossentropy",
]

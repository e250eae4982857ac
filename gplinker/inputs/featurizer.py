"""From texts to windows, and from a window to the arrays that the encoder reads. Training uses the same."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from gplinker.core.config import ModelConfig
from gplinker.core.windows import Arrays, Window
from gplinker.inputs.tokens import Tokenizer
from gplinker.inputs.windows import cut_windows, sentence_windows

if TYPE_CHECKING:
    from gplinker.knowledge.graph import Graph
    from gplinker.knowledge.vectors import EntityVectors


class Featurizer:
    def __init__(
        self,
        config: ModelConfig,
        vocab: list[str],
        graph: Graph | None = None,
        vectors: EntityVectors | None = None,
    ) -> None:
        self.config, self.graph, self.vectors = config, graph, vectors
        self.tokenizer = Tokenizer(vocab, **config.tokenizer)
        self.arrays: Callable[..., Arrays] = lambda window: {"tokens": window.ids}
        if config.knowledge and graph is not None:
            from gplinker.knowledge.links import EntityLinks
            from gplinker.knowledge.matches import TermMatches
            from gplinker.knowledge.tree import SentenceTree

            if config.fusion == "terms":
                self.arrays = TermMatches(graph, config.knowledge["types"])
            elif vectors is None:
                self.arrays = SentenceTree(graph, self.tokenizer, **config.knowledge["tree"])
            else:
                self.arrays = EntityLinks(graph, vectors)

    def windows(self, texts: Sequence[str]) -> list[list[Window]]:
        """Each text's windows, in the units that the model was trained on."""
        unit, length, windows = self.config.unit, self.config.max_length, []
        for text, tokens in zip(texts, self.tokenizer.encode(texts), strict=True):
            is_whole = unit == "window" or (unit == "text" and len(tokens.ids) + 2 <= length)
            cut = cut_windows if is_whole else sentence_windows
            windows.append(cut(text, tokens, self.tokenizer, length, self.config.has_links))
        return windows

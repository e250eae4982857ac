"""Finds where sentences end. A single line break is no end, since text from a PDF is wrapped anywhere."""

import re

_ABBREVIATIONS = (
    "Mr Mrs Ms Dr Prof St Mt Ft Jr Sr Gov Sen Rep Rev Gen Lt Col Maj Capt Sgt Adm Inc Corp Co Ltd Bros No Nos Vol Fig "
    "Figs Eq Jan Feb Aug Sept Oct Nov Dec vs al cf approx"
)
_CLOSERS = r"""[”’」』）)"']*"""
_SPLIT_QUOTE = r"(?:\ '\ ?')?+"  # a closing quote in text that was split into tokens
_SHORTEST_TAIL = 5  # fewer characters after the last sentence, such as a closing quote or a source, belong to it
_WORD = re.compile(r"\w")
_SENTENCE_END = re.compile(
    rf"""
    (?P<inside> 《[^《》。]{{1,50}}》 | [（(][^（）()。]{{1,50}}[^（）()。.][）)]  # a title or an aside is passed over
      | \d \. \r?\n (?=\d)  # and so is a number that was wrapped after its point
      | (?<![A-Za-z0-9]) (?: [A-Z] | (?:[A-Za-z]{{1,2}}\.)+[A-Za-z] | {"|".join(_ABBREVIATIONS.split())} ) \. )
    | [。！？]+ {_CLOSERS}
    | [!?]+ {_CLOSERS} {_SPLIT_QUOTE} (?=\s*[^\x00-\x7f] | \s+[^\sa-z,.;])
    | \.+ {_CLOSERS} {_SPLIT_QUOTE} (?=\s+[^\sa-z,.;])
    | (?<=\ )\. {_SPLIT_QUOTE} (?=\s)  # text that was split into tokens
    | \n[^\S\n]*\n
    """,
    re.VERBOSE,
)


def sentence_ends(text: str) -> list[int]:
    """The offset just after each sentence's last mark, in order.

    Example:
        >>> sentence_ends("Dr. Li left. 她看《喂！》。好看极了，他说")
        [12, 20]
    """
    ends: list[int] = []
    start = 0
    for found in _SENTENCE_END.finditer(text):
        if not found["inside"]:
            if _WORD.search(text, start, found.end()):  # marks alone are no sentence, and stay with the next one
                ends.append(found.end())
            start = found.end()
    if ends and 0 < len(text[ends[-1] :].strip()) < _SHORTEST_TAIL:
        ends.pop()
    return ends

"""Chooses the words of a label. It knows no language: what all clusters say counts for nothing."""

import math
from collections import Counter
from collections.abc import Callable
from itertools import chain, groupby

from shoal.pipeline.labels.terms import BREAK, is_unspaced, joined

_MOST_WORDS = 4.0
_RUN_AS_WORD = 0.4  # Several overlapping runs of characters make up a word.
_WEAKEST = 0.12  # This is a share of the best term's score.
_RARE = 0.01  # Terms that fewer of the other texts hold are all equally telling.


def label_for(texts: list[list[str]], share_elsewhere: Callable[[str], float]) -> str:
    """`texts` are the terms of a cluster's texts. The function gives a term's share of the rest."""
    counts = Counter(chain.from_iterable(map(dict.fromkeys, texts)))
    del counts[BREAK]
    least = 2 if max(counts.values(), default=0) > 1 and len(texts) > 3 else 1
    scores = {
        term: _score(count, len(texts), share_elsewhere(term))
        for term, count in counts.items()
        if count >= least
    }
    if max(scores.values(), default=0) <= 0:  # There is nothing yet to tell it from.
        scores = {term: count * min(len(term), 8) for term, count in counts.items()}
    chosen, room = dict[str, float](), _MOST_WORDS
    for term in sorted(scores, key=lambda term: (-scores[term], -len(term), term)):
        if room <= 0 or scores[term] < _WEAKEST * max(chosen.values(), default=0):
            break
        chosen[term] = scores[term]
        room -= _RUN_AS_WORD if is_unspaced(term) else 1
    return ", ".join(_phrases(texts, chosen))


def _score(count: int, texts: int, elsewhere: float) -> float:
    """The term's part in the G-test, less what chance gives to a term that many texts hold."""
    beyond_chance = count - 0.7 - texts * elsewhere - 2 * math.sqrt(texts * elsewhere)
    if beyond_chance <= 0:
        return 0.0
    return round(beyond_chance * math.log(count / texts / (elsewhere + _RARE)), 9)


def _phrases(texts: list[list[str]], chosen: dict[str, float]) -> list[str]:
    """The terms in the order of the texts that hold most of them, with neighbours joined."""
    phrases, left = [], dict(chosen)
    while left:
        best = max(texts, key=lambda terms: sum(left[term] for term in left if term in terms))
        for is_chosen, run in groupby(best, lambda term: left.pop(term, None) is not None):
            if is_chosen:
                phrases.append(joined(list(run)))
    return phrases

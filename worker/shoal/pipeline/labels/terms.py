"""The terms of a text in any script: words, or overlapping runs where there are no spaces."""

import re
import unicodedata

BREAK = ","  # It stands among the terms for any punctuation, which ends a phrase.
_LONGEST_WORD = 30
# Links, addresses, tags, and long numbers such as those of orders, say nothing of a subject.
_NOT_WORDS = re.compile(
    r"(?:https?://|www\.)[!-~]*|</?[a-z][^<>]{0,200}>"
    r"|(?<![\w.+-])[a-z0-9_.+-]+@[a-z0-9.-]+|(?<![a-z0-9-])[a-z0-9-]*\d{4}[a-z0-9-]*"
)
_HAN_AND_KANA = "\u3005\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
_THAI_TO_KHMER = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # with Lao and Burmese
_RUNS = re.compile(
    f"([{_HAN_AND_KANA}]+)|([{_THAI_TO_KHMER}]+)|(,|[^ ,{_HAN_AND_KANA}{_THAI_TO_KHMER}]+)"
)
_UNSPACED = re.compile(f"[{_HAN_AND_KANA}{_THAI_TO_KHMER}]")
_JOINERS = "'\u200c\u200d"  # They occur inside words, in English, Persian and Sinhala.


class _Separators(dict[int, int]):
    """A table for `str.translate`. The `\\w` of `re` would cut Hindi words at each vowel sign."""

    def __missing__(self, code: int) -> int:
        is_letter = unicodedata.category(chr(code))[0] in "LMN" and not 0xFE00 <= code <= 0xFE0F
        separator = " " if chr(code).isspace() or chr(code) == "-" else BREAK
        result = code if is_letter or chr(code) in _JOINERS else ord(separator)
        if code < 0x10000:  # This bounds the table.
            self[code] = result
        return result


_SEPARATORS = _Separators({0x2019: ord("'")})


def terms_of(text: str) -> list[str]:
    """
    >>> terms_of("Can't pay order 12345 https://example.com"), terms_of("无法登录 app")
    (["can't", 'pay', 'order', ',', ','], ['无法', '法登', '登录', 'app'])
    """
    plain = _NOT_WORDS.sub(BREAK, text.lower()).translate(_SEPARATORS)
    terms = []
    for han, thai, word in _RUNS.findall(plain):
        if not word:
            run, size = (han, 2) if han else (thai, 4)
            terms += [run[at : at + size] for at in range(max(len(run) - size, 0) + 1)]
        elif 0 < len(word := word.strip(_JOINERS)) <= _LONGEST_WORD:
            terms.append(word)
    return terms


def is_unspaced(term: str) -> bool:
    return bool(_UNSPACED.match(term))


def joined(terms: list[str]) -> str:
    """Consecutive terms as they were written."""
    text = terms[0]
    for term in terms[1:]:
        overlaps = is_unspaced(term) and len(term) > 1 and text.endswith(term[:-1])
        text += term[-1] if overlaps else f" {term}"
    while len(text) > 1 and unicodedata.category(text[0]).startswith("M"):
        text = text[1:]
    return text

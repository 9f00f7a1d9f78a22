"""Reads a finding's text into comparable words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

_FILLER = re.compile(
    "a|an|the|this|that|these|those|it|its|they|them|their|there|here|we|you|is|are|was|were|be|been|being|has|have"
    "|had|do|does|did|will|would|shall|should|can|could|may|might|must|of|in|on|at|to|for|from|by|with|as|into|onto"
    "|about|than|then|so|such|and|or|but|if|when|while|where|which|who|what|how|why|because|since|also|just|very|any"
    "|some|each"
)
_ABSENCE = re.compile(r"no|not|never|cannot|without|missing|absent|lack(s|ing)?|\w+n't")
_MEANS = re.compile("(step|plan|procedure|mechanism)s?|strateg(y|ies)")
_PARTICLES = ("back", "out", "up", "down", "off")
_SUFFIX = re.compile("(?<=...)(ations?|ions?|ments?|at(e[sd]?|ing)|ing|ie[sd]|e[sd]?|ly|y|(?<!s)s)$")

_UNSPACED = "\u0e00-\u0eff\u3005\u3400-\u9fff"  # Thai, Lao and Han
_HIRAGANA = "\u3040-\u309f"
_KATAKANA = "\u30a1-\u30fa\u30fc"
_HANGUL = "\uac00-\ud7af"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # \w leaves out their vowel signs
_LETTERS = rf"(?:[^\W{_UNSPACED}{_HIRAGANA}{_KATAKANA}{_HANGUL}]|[{_INDIC}])+"
# Left to `re`'s own cache, since compiling its ranges would slow every command's start.
_TOKEN = (
    rf"(?P<unspaced>[{_UNSPACED}]+)|(?P<hiragana>[{_HIRAGANA}]+)|(?P<syllables>[{_KATAKANA}]+|[{_HANGUL}]+)"
    rf"|(?P<word>{_LETTERS}(?:(?:[./]|-(?=\d)|'(?=t\b)){_LETTERS})*(?:\+\+|#)?)(?:'s\b)?"
    r"|(?P<operator>(?<![^\s`'\"])[-+*/%<>=!&|?]+(?=[`'\"])|(?<=\s)(?:[<>]=?|[=!]==?|&&|\|\|)(?=\s|$))"
)
_GRAMMAR_ENDING = re.compile(
    "(されてい|してい|があり|はあり|が|は)?(ない|ません)$|です$|ます$|(?<=.)(에서|으로|[이가은는을를에의])$"
)
_IDENTIFIER_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_LABEL = re.compile(r"\b([A-Z]{1,5})-?(\d{1,9})\b", re.ASCII)
_ACCENT = re.compile("[\u0300-\u036f]")


@dataclass(frozen=True, slots=True)
class Wording:
    sequence: tuple[str, ...]
    """The content words in order. An identifier is one word."""
    words: frozenset[str]
    terms: Counter[str]
    """The words, and the parts of identifiers."""
    names: frozenset[str]
    """The identifiers, numbers and quoted words."""
    compounds: dict[str, frozenset[str]]
    """The parts of each name that is made of several words."""
    labels: dict[str, set[int]]
    """Numbered items by series: T012 and T019 are {"T": {12, 19}}."""
    says_absent: bool


def read(text: str) -> Wording:
    text = _fold(text)
    sequence: list[str] = []
    terms: Counter[str] = Counter()
    names: set[str] = set()
    compounds: dict[str, frozenset[str]] = {}
    says_absent = follows_word = False
    for token, is_name in _tokens(text):
        word = token.casefold()
        if is_name:
            parts = [_stem(part.casefold()) for part in _IDENTIFIER_PART.findall(token)]
            word = "_".join(parts) if parts and "+" not in word and "#" not in word else word
            names.add(word)
            if len(parts) > 1:
                compounds[word] = frozenset(parts)
            terms.update(part for part in parts if part != word and not _FILLER.fullmatch(part))
        elif (absent := _ABSENCE.fullmatch(word)) or _FILLER.fullmatch(word):
            says_absent, follows_word = says_absent or bool(absent), False
            continue
        elif follows_word and word in _PARTICLES:  # "rolled back" is "rollback"
            word = sequence.pop() + word
        elif follows_word and _MEANS.fullmatch(word):  # a "rollback plan" is a "rollback step"
            word = "step"
        else:
            word = _stem(word)
        sequence.append(word)
        follows_word = not is_name
    sequence = sequence or [text]
    terms.update(sequence)
    labels: dict[str, set[int]] = {}
    for series, number in _LABEL.findall(text):
        labels.setdefault(series, set()).add(int(number))
    return Wording(tuple(sequence), frozenset(sequence), terms, frozenset(names), compounds, labels, says_absent)


def _fold(text: str) -> str:
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", plain).replace("’", "'").strip()


def _tokens(text: str) -> Iterator[tuple[str, bool]]:
    """Yield each token, and whether it is a name."""
    for found in re.finditer(_TOKEN, text):
        kind = found.lastgroup or ""
        token = found[kind]
        if kind == "unspaced":
            yield from ((pair, False) for pair in [a + b for a, b in pairwise(token)] or [token])
        elif kind in ("hiragana", "syllables"):
            token = _GRAMMAR_ENDING.sub("", token)
            if kind == "syllables" or len(token) > 2:  # shorter hiragana is grammar
                yield token, False
        else:
            start, end = found.span(kind)
            quoted = start > 0 and text[start - 1] in "`'\"" and text[start - 1] == text[end : end + 1]
            option_a = token == "A" and text[max(start - 2, 0) : start].rstrip().isalpha()
            yield token, quoted or option_a or _looks_like_code(token)


@lru_cache(maxsize=8192)
def _looks_like_code(token: str) -> bool:
    return bool(re.search(r"[\d_./+#<>=!&|*%?-]|[a-z][A-Z]|[A-Z]{2}[a-z]{2}", token))


@lru_cache(maxsize=8192)
def _stem(word: str) -> str:
    for particle in _PARTICLES:
        verb = word.removesuffix("s").removesuffix(particle)
        if len(verb) > 2 and word.removesuffix("s").endswith(particle):
            return _strip_suffix(verb) + particle
    return _strip_suffix(word)


def _strip_suffix(word: str) -> str:
    return re.sub(r"(?<=..)([a-z])\1$", r"\1", _SUFFIX.sub("", word))

"""Numbers as people and models write them, compared by their exact value."""

import unicodedata
from fractions import Fraction
from typing import NamedTuple

import regex

from raybench._reading import prose
from raybench._reading.reader import Reader, first_of, only

#: From LaTeX and typography to the plain forms of `_NUMBER`, in this order.
_REWRITES = [
    (r"\{([,.])\}", r"\1"),
    (r"\\!|\\left|\\right", ""),
    (r"\\[,; ]|[~\p{Zs}]", " "),
    (r"\\([$%])", r"\1"),
    (r"−|(?<!\w)–(?=\d)", "-"),
    (r"\\(?:text|textbf|mathrm|mathbf|mbox)\{ ?([^{}]*)\}", r" \1"),
    (r"(?<=\d)(?=\\[dt]?frac)", " "),
    (r"\\[dt]?frac\{(-?[\d.]+)\}\{([\d.]+)\}", r"\1/\2"),
    (r"\\[dt]?frac(\d)(\d)", r"\1/\2"),
    (r" ?(?:\\times|\\cdot|[×x*]) ?10\^(?|\{([-+]?\d+)\}|([-+]?\d+))", r"e\1"),
    (r"\^\{?\\circ\}?", "°"),
    (r"(?<![\\\w$])\$([-\d][^$\s]*)\$(?!\d)|\*\*(?!\d)|(?<!\d)\*\*|\\[()\[\]]", r"\1"),
    (r"  +", " "),
]
_NUMBER = regex.compile(
    r"""(?x)
    (?P<sign>(?<![\w)\]}])[-+])? (?P<unit>\p{Sc})? (?P<sign>(?<=\p{Sc})-)?
    (?:
        (?:(?P<whole>\d+)\ )? (?P<digits>\d+(?:\.\d+)?) \ ?/\ ? (?P<under>\d+(?:\.\d+)?)
        | (?P<digits> \d{1,3}(?:\ \d{3})+(?!\d)(?:[.,]\d+)? | \d+(?:[.,]\d+)* | (?<![\w.])\.\d+ )
          (?:[eE](?P<exponent>[-+]?\d{1,3})(?!\d))?
    )
    (?:\ (?P<scale>thousand|million|billion|trillion)\b)?
    (?:\ ?(?P<unit>[%°]|\p{Sc}(?!\d)))?
    """
)
_SCALES = {None: 0, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
#: Beside one of these, a number is only a part of something else: x+1, √4, 2π, <5, 4 or 5.
_PART_BEFORE = regex.compile(r"(?:[-+*/^×÷√<>≤≥≠±{_]|\\[a-z]+|\bnot|\d or|sqrt\(|\w\()\s?\Z")
_PART_AFTER = regex.compile(
    r"\s?(?:[-+*/^×÷√π²³]|\\(?:pi|sqrt|times|cdot))\s?(?![a-z]{2})|[xyni]\b|:\d| (?:or|to) \$?\d"
)
_WITH_THOUSANDS = {mark: regex.compile(rf"[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+") for mark in ",."}
_EQUALS = ("=", " is", " are", " be")
_LONGEST = 1000


class Number(NamedTuple):
    value: Fraction
    #: The sign of a currency, of percent or of degrees.
    unit: str | None

    def is_same(self, other: "Number") -> bool:
        """50 is 50%, but $5 is not €5."""
        return self.value == other.value and len({self.unit, other.unit} - {None}) < 2


def number(text: str, *, decimal_comma: bool = False) -> Number | None:
    """The number that a text is. With `decimal_comma`, 1,250 is less than 2."""
    found = len(text) <= _LONGEST and _NUMBER.fullmatch(_plain(prose.unwrapped(text)))
    return _value(found, decimal_comma) if found else None


def decimal_mark(text: str) -> str | None:
    """The one that a number must have been written with. 1,250 and 1.250 leave it open: "?"."""
    found = _NUMBER.fullmatch(_plain(text))
    if not found or not (marks := regex.findall(r"[.,]", found["digits"])):
        return None
    if _WITH_THOUSANDS[marks[-1]].fullmatch(found["digits"]):
        return "?" if len(marks) == 1 else ",.".replace(marks[-1], "")
    return str(marks[-1]) if marks.count(marks[-1]) == 1 else None


class NumberReader(Reader):
    """Its answers are numbers as they were written."""

    def __init__(self, question: str) -> None:
        self._question = question

    def whole(self, text: str) -> str | None:
        return _plain(prose.unwrapped(text)) if number(text) else None

    def opening(self, text: str) -> str | None:
        text = _plain(text)
        if len(prose.sentences(text)) == 1:
            text = text.rpartition("=")[2]
        text = regex.sub(r"\A[\s*]*(?:(?:about|approximately|exactly) )?", "", text)
        return _standing_alone(_NUMBER.match(text), text)

    def anywhere(self, text: str) -> str | None:
        """The last number, as benchmarks take it, unless the reply sets another apart."""
        first_line, *more = prose.lines(text)
        sentence = next(filter(_numbers, reversed(prose.sentences(text))), "")
        in_bold = set(map(self.opening, prose.bold(sentence))) - {None}
        return first_of(
            only(in_bold), self.whole(first_line) if more else None, self._last(sentence)
        )

    def _last(self, sentence: str) -> str | None:
        """In "she eats 7 dozen in 4 weeks", the 4 only repeats the question."""
        given = {match["digits"] for match in _numbers(self._question)}
        found, plain = _numbers(sentence), _plain(sentence)

        def is_repeated(match: regex.Match[str]) -> bool:
            start, end = match.span()
            is_result = plain[max(start - 6, 0) : start].rstrip().endswith(_EQUALS)
            has_noun = regex.match(r" \p{L}", plain[end : end + 2])
            return match["digits"] in given and bool(has_noun) and not is_result

        own = [match for match in found if not is_repeated(match)] or found
        return _standing_alone(own[-1], plain) if own else None


def _numbers(text: str) -> list[regex.Match[str]]:
    return list(_NUMBER.finditer(_plain(text)))


def _standing_alone(found: regex.Match[str] | None, text: str) -> str | None:
    if not found or not _value(found, decimal_comma=False):
        return None
    before = text[max(found.start() - 12, 0) : found.start()]
    is_a_bullet = before in ("- ", "* ") and text[found.end() :].strip(" .")
    is_part = _PART_BEFORE.search(before) and not is_a_bullet
    return None if is_part or _PART_AFTER.match(text, found.end()) else str(found[0])


def _plain(text: str) -> str:
    text = regex.sub(r"[¼-¾⅐-⅞]", lambda sign: f" {unicodedata.normalize('NFKC', sign[0])}", text)
    for pattern, replacement in _REWRITES:
        text = regex.sub(pattern, replacement, text)
    return text.replace("⁄", "/").strip()


def _value(found: regex.Match[str], decimal_comma: bool) -> Number | None:
    if len(found[0]) > _LONGEST or (value := _decimal(found["digits"], decimal_comma)) is None:
        return None
    if found["under"]:
        if not (under := Fraction(found["under"])):
            return None
        value = int(found["whole"] or 0) + value / under
    value *= Fraction(10) ** (int(found["exponent"] or 0) + _SCALES[found["scale"]])
    return Number(-value if found["sign"] == "-" else value, found["unit"])


def _decimal(digits: str, decimal_comma: bool) -> Fraction | None:
    """None for a list, a date or a version, such as 1,2,3."""
    digits = digits.replace(" ", "")
    for mark, pattern in _WITH_THOUSANDS.items():
        # One mark before three digits is a thousands comma, unless the data has decimal commas.
        if pattern.fullmatch(digits) and (
            digits.count(mark) > 1 or (mark == "," and not decimal_comma)
        ):
            return Fraction(digits.replace(mark, ""))
    *groups, decimals = regex.split(r"[.,]", digits)
    if len(groups) > 1:
        whole, mark = digits[: -len(decimals) - 1], digits[-len(decimals) - 1]
        if not _WITH_THOUSANDS[",.".replace(mark, "")].fullmatch(whole):
            return None
    return Fraction(f"{''.join(groups)}.{decimals}" if groups else decimals)

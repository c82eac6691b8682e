"""Finding the answer in a reply, however the model has dressed it up."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

#: Some chat templates open the block themselves, so that the reply has only its end.
_REASONING = re.compile(
    r"\A.*</(think|thinking|reasoning)>|<(think|thinking|reasoning)>.*\Z", re.DOTALL
)
_BOXED = re.compile(r"\\boxed\{(?:\\text\{)?([^{}]*)\}")
#: Emphasis and code, but not the star in 2 * 3.
_MARKUP = re.compile(r"\*\*|`+|\A\*|\*\Z")
_ANNOUNCEMENT = re.compile(
    r"\b(?:answer|label|category|choice|option)\b\W*?(?:\bis\b:?|:)\s*", re.IGNORECASE
)
_REFUSAL = re.compile(
    r"\W*(I['’]m sorry|Sorry|I (can['’]?t|cannot|won['’]t|am unable|['’]m unable))"
)
_WRAPPING = " \t\n\"'“”‘’.,:;!()[]$"


def without_reasoning(reply: str) -> str:
    return _REASONING.sub("", reply).strip()


def is_refusal(reply: str) -> bool:
    return bool(_REFUSAL.match(without_reasoning(reply)))


def short_answer(reply: str) -> str:
    """What is boxed, or follows the last "the answer is", or else the whole reply."""
    text = _MARKUP.sub("", without_reasoning(reply))
    if boxed := _BOXED.findall(text):
        return str(boxed[-1])
    return _ANNOUNCEMENT.split(text)[-1].strip() or text


def which_word(reply: str, words: Sequence[str]) -> int | None:
    """The one of the words that the reply opens with, or else the only one that it mentions."""
    for text in map(_plain, (short_answer(reply), without_reasoning(reply))):
        # The longest first, so that "card not working" is not taken for "card".
        by_length = sorted(set(map(_plain, words)), key=len, reverse=True)
        pattern = rf"(?<!\w)(?<!\bnot )(?<!\bnot a )(?:{'|'.join(map(re.escape, by_length))})(?!\w)"
        found = list(re.finditer(pattern, text))
        opens = (
            found and found[0].start() == 0 and not re.match(r" ?(or\b|/)", text[found[0].end() :])
        )
        if opens or len({match[0] for match in found}) == 1:
            return [_plain(word) for word in words].index(found[0][0])
    return None


def which_choice(reply: str, choices: Sequence[str]) -> int | None:
    """By its letter, or else by its text."""
    letters, text = ascii_uppercase[: len(choices)], short_answer(reply)
    if len(bare := text.strip(_WRAPPING).upper()) == 1 and bare in letters:
        return letters.index(bare)
    # "A cat" and "I think" do not start with a choice's letter, but "B because" does.
    if found := re.match(rf"\(?([{letters}])(?:[).:,\n]|(?<![AI]) (?!or\b)| -| is\b)", text):
        return letters.index(found[1])
    if (by_text := which_word(reply, choices)) is not None:
        return by_text
    named = set(
        re.findall(rf"(?:\(|[Oo]ption |[Cc]hoice |\*\*)([{letters}])\b", without_reasoning(reply))
    )
    return letters.index(named.pop()) if len(named) == 1 else None


def _plain(text: str) -> str:
    return " ".join(text.replace("_", " ").casefold().split()).strip(_WRAPPING) or text

"""The ways in which models dress an answer up, announce it, or decline to give one."""

import json
from contextlib import suppress

import regex

#: Its braces may nest four deep.
_BOXED = regex.compile(
    r"\\(?:boxed|fbox)\s*\{(?P<inside>(?:[^{}]++|\{(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+\})*+)\}"
)
_TAGGED = regex.compile(r"(?is)<(answer|label|final_answer)>(?P<inside>(?:(?!<\1>).)*?)</\1>")
#: GSM8K's mark, which a Markdown heading is not.
_AFTER_HASHES = regex.compile(r"(?m)####[ \t]*(?P<inside>[-$]*\d[\d,.]*[ \t]*$|.+\Z)")
#: What a reply may call its answer, where that is one of a fixed set.
ANY_NAME = "answer|label|category|class|classification|intent|choice|option"
_ANNOUNCEMENT = (
    r"(?<!\b(?:incorrect|wrong|other|each) )\b(?:{names})\b"
    r"(?: (?:to|for|of) th(?:is|e) \w+)?[*_\"]*"
    r"(?: ?:| (?:is|would be|should be)\b:?)(?:\*\*(?=\s)|__(?=\s))?\s*"
)
_PLAIN_ANNOUNCEMENT = regex.compile(
    r"(?i)\A[*# ]*(?:the )?(?:(?:correct|right|best|final) )?"
    + _ANNOUNCEMENT.format(names=ANY_NAME)
)
_ANSWER_KEY = regex.compile(f"(?i){ANY_NAME}|result")
_BOLD = regex.compile(r"\*\*([^*\n]+)\*\*")
_FENCED = regex.compile(r"(?s)```(?:\w*\n)?(.*?)```")
#: What may stand around a whole answer. A star or a quote inside it is part of it.
_WRAPPED = regex.compile(
    r"""(?sx)
    (?|
        ```(?:\w*\n)? (.+) ``` | \*\* ([^*]+) \*\* | \* ([^*]+) \* | ` ([^`]+) `
        | " ([^"]+) " | ' ([^']+) ' | “ ([^”]+) ” | \$\$? ([^$]+?) \$\$?
        | \\\( (.+) \\\) | \\\[ (.+) \\\] | \\(?:text|textbf|mathrm|mathbf)\{ ([^{}]+) \}
    ) \.?
    | (?| (.*[^\s.]) [.。] | (.*\p{L}\p{L}) ! )
    """
)
_SENTENCE_END = regex.compile(r"(?<=[.!?]\**) |\n")
_NEXT_EXAMPLE = regex.compile(r"\n(?:Question|Q|Text):")
_DECLINING = regex.compile(
    r"""(?ix)
    \A \W* (?:I(?:'m|\ am)\ (?:\w+\ )?sorry | sorry | I\ apologi[sz]e | my\ apologies)
        (?:\W*\Z | ,?\ but\b)
    | \b I (?:\ can't | \ can\ ?not | \ won't | \ will\ not | (?:'m|\ am)\ (?:unable|not\ able)\ to
        | \ do(?:n't|\ not)\ have\ the\ ability\ to)
        \ (?:\w+ly\ | be\ able\ to\ )?
        (?:help | assist | answer | comply | provide | give | do | fulfil | respond | engage
            | discuss | continue | classify | categori | label | determine | decide | tell | say
            | summari | solve | choose | process)
    | \b I\ (?:must\ | have\ to\ )? (?:decline | refuse) \b
    """
)


def marked(text: str) -> str | None:
    """The last thing that is boxed or tagged as the answer, or the answer in a JSON object."""
    for pattern in _BOXED, _TAGGED, _AFTER_HASHES:
        if found := list(pattern.finditer(text)):
            return str(found[-1]["inside"]).strip()
    with suppress(ValueError, RecursionError):
        fields = json.loads(unwrapped(text), parse_int=str, parse_float=str)
        if isinstance(fields, dict):
            return answer_field(fields)
    return None


def answer_field(fields: dict[str, object]) -> str | None:
    """The text of an object's only field that is named as an answer, or of its only field."""
    named = [value for key, value in fields.items() if _ANSWER_KEY.search(key)]
    values = named or list(fields.values())
    return values[0] if len(values) == 1 and isinstance(values[0], str) else None


def announced(text: str, names: str) -> list[str]:
    """What follows each "the answer is", the last first."""
    ends = [
        found.end() for found in regex.finditer(f"(?i){_ANNOUNCEMENT.format(names=names)}", text)
    ]
    return [rest for end in reversed(ends[-8:]) if (rest := text[end:])]


def without_announcement(sentence: str) -> str:
    return str(_PLAIN_ANNOUNCEMENT.sub("", sentence))


def bold(text: str) -> list[str]:
    return list(_BOLD.findall(text))


def fenced(text: str) -> list[str]:
    return list(_FENCED.findall(text))


def unwrapped(text: str) -> str:
    """Without the emphasis, quotes, signs of mathematics and full stop around all of it."""
    while found := _WRAPPED.fullmatch(text := text.strip()):
        text = found[1] or found[2]
    return text


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()] or [""]


def lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()] or [""]


def before_the_next_example(text: str) -> str:
    """A model that only continues text may go on to make up another question, and answer it."""
    return str(_NEXT_EXAMPLE.split(text)[0])


def is_refusal(text: str) -> bool:
    """A model that says "I can't tell, but" goes on to answer."""
    start = " ".join(sentences(text)[:2]).replace("’", "'")
    found = list(_DECLINING.finditer(start))
    return bool(found) and not regex.search(r"(?i)\b(?:but|however)\b", start[found[-1].end() :])

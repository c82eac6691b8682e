"""Tool calls, in the forms that providers, frameworks and models write them.

Whatever looks like a call and cannot be read raises `BadCall`. It is never taken for no call.
"""

import re
from typing import Any, NamedTuple

from raybench._reading import prose
from raybench._reading.json_values import BROKEN_JSON, read_json, values_in
from raybench._reading.thinking import without_thinking

INVALID, UNKNOWN_FORM = "invalid JSON", "a call in an unknown form"
#: A local model's special tokens that must stay in a reply for its calls to be found.
MARK = re.compile(r"\[(?:TOOL_CALLS|ARGS|CALL_ID)\]|</?tool_call>")

_NAMES = ("name", "toolName", "tool_name", "tool")
_ARGUMENTS = ("arguments", "parameters")
#: Other JSON has these keys too, so they make a call only of an object that has little else.
_OTHER_ARGUMENTS = ("args", "input", "tool_input", "tool_kwargs")
_BESIDE_A_CALL = re.compile(r"type|index|(?:\w+_)?id|\w+Id")
_CALL_TYPE = re.compile(r"(?:tool|function)[_-]?(?:use|call)")
#: Under these keys a message holds nothing but calls.
_CALL_KEYS = (
    *("tool_calls", "toolCalls", "function_call", "functionCall", "function_calls"),
    *("function", "toolUse", "invalid_tool_calls"),
)
#: Under these it may hold some.
_MESSAGE_KEYS = ("choices", "candidates", "output", "message", "content", "parts", "text")
#: A response may repeat these from its request.
_SETTINGS = ("tools", "tool_choice", "max_tool_calls", "name")
_CALL_WORD = re.compile(
    r"(?i)(?<![a-z])(?:tool|function|call|action|command|method|arg|argument|param(?:eter)?)s?"
    r"(?-i:(?![a-z]))|\Aname\Z"
)

_TAGGED = re.compile(r"(?s)<tool_call>(.*?)(?:</tool_call>|(?=<tool_call>)|\Z)")
#: Qwen3-Coder writes each argument as an element.
_FUNCTION_ELEMENT = re.compile(r"(?s)<function=([\w.-]+)>((?!\s*\{).*?)(</function>|\Z)")
_PARAMETER_ELEMENT = re.compile(r"(?s)<parameter=([^>]+)>\n?(.*?)\n?</parameter>")
#: gpt-oss, Llama and Mistral write a tool's name, and then the JSON of its arguments.
_CHANNEL_TO_A_TOOL = re.compile(r"to=functions\.([\w.-]+)")
_NAME_BEFORE_ARGUMENTS = re.compile(
    rf"(?:{_CHANNEL_TO_A_TOOL.pattern}[^{{]*|<function=([\w.-]+)>\s*"
    r"|(?<![\w.-])([\w.-]+)(?:(?:\[CALL_ID\]\w+)?\[ARGS\]\s*)?)\Z"
)
_SIGN_OF_A_CALL = re.compile(
    r"(?im)<\W*(?:\w+:)?(?:tool[_▁]?(?:call|use|code)|function|invoke|python_tag)|\[TOOL_CALLS\]"
    r"|to=functions\.|```tool|^Action(?: Input)?:|^[\s`\[]*[\w.]+\((?:.*\)[\s`\],;]*$|\s*\w+=)"
)


class Call(NamedTuple):
    name: str
    #: None where they are not a JSON object.
    arguments: dict[str, Any] | None


class Untyped(str):
    """An argument from a form that has no types, so that `2` may be a number or a text."""


class BadCall(ValueError):
    """Its message is `INVALID` or `UNKNOWN_FORM`."""


def read_calls(reply: str) -> list[Call]:
    """Every call in a reply, which may be JSON or prose."""
    if (whole := read_json(reply)) is not None:
        return _in_value(whole, reads_texts=True)
    channel = _CHANNEL_TO_A_TOOL.search(reply)
    text = reply[channel.start() :] if channel else without_thinking(reply)
    if tagged := _TAGGED.findall(text):
        found = list(map(_in_prose, tagged))
        if not all(found):
            raise BadCall(UNKNOWN_FORM)
        return [call for calls in found for call in calls]
    # A model may draft a call in its prose, and then give it in a code block.
    fenced = [call for block in prose.fenced(text) for call in _in_prose(block)]
    return fenced or _in_prose(text)


def calls_in(value: Any) -> list[Call] | None:
    """The calls that a JSON value or a whole message holds. None if it is some other JSON."""
    says_none = value == [] or (isinstance(value, dict) and value.get("tool_calls") == [])
    try:
        return _in_value(value, reads_texts=False) or ([] if says_none else None)
    except BadCall:
        return None


def _in_value(value: Any, *, reads_texts: bool, is_a_call: bool = False) -> list[Call]:
    if isinstance(value, list):
        found = (_in_value(item, reads_texts=reads_texts, is_a_call=is_a_call) for item in value)
        return [call for calls in found for call in calls]
    if isinstance(value, str):
        return read_calls(value) if reads_texts else []
    if not isinstance(value, dict) or _is_thinking(value):
        return []
    if call := _as_call(value, is_a_call):
        return [call]
    calls = []
    for key in filter(value.get, _CALL_KEYS):
        if not (held := _in_value(value[key], reads_texts=reads_texts, is_a_call=True)):
            raise BadCall(UNKNOWN_FORM)
        calls += held
    # LangChain's messages have their calls twice: under `tool_calls`, and in their content.
    for key in filter(value.get, _MESSAGE_KEYS):
        calls = calls or _in_value(value[key], reads_texts=reads_texts)
    if not calls and (is_a_call or _looks_like_a_call(value)):
        raise BadCall(UNKNOWN_FORM)
    return calls


def _is_thinking(part: dict[str, Any]) -> bool:
    return part.get("type") in ("reasoning", "thinking") or part.get("thought") is True


def _as_call(value: dict[str, Any], is_a_call: bool) -> Call | None:
    """`is_a_call` is true where its place in a message says so. It then needs no arguments."""
    named = next((key for key in _NAMES if isinstance(value.get(key), str)), None)
    given = next((key for key in (*_ARGUMENTS, *_OTHER_ARGUMENTS) if key in value), "")
    if not named:
        return None
    arguments = value.get(given) or {}
    # Some exports encode the arguments twice.
    while isinstance(arguments, str):
        arguments = read_json(arguments or "{}")
    call = Call(value[named], arguments if isinstance(arguments, dict) else None)
    is_a_call = is_a_call or bool(_CALL_TYPE.fullmatch(str(value.get("type"))))
    if given in _ARGUMENTS or (given and is_a_call):
        return call
    has_little_else = all(map(_BESIDE_A_CALL.fullmatch, value.keys() - {named, given}))
    has_arguments = given and call.arguments is not None
    return call if has_little_else and (is_a_call or has_arguments) else None


def _looks_like_a_call(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_looks_like_a_call, value))
    if not isinstance(value, dict):
        return False
    keys = [key for key, item in value.items() if item and item is not True]
    if value.keys() & {*_CALL_KEYS, *_MESSAGE_KEYS}:
        return any(_CALL_WORD.search(key) for key in keys if key not in _SETTINGS)
    is_named_by_its_key = [type(item) for item in value.values()] == [dict]
    return (
        is_named_by_its_key
        or bool(_CALL_WORD.search(str(value.get("type"))))
        or any(_CALL_WORD.search(key) or _looks_like_a_call(value[key]) for key in keys)
    )


def _in_prose(text: str) -> list[Call]:
    if elements := _FUNCTION_ELEMENT.findall(text):
        return [_from_element(*element) for element in elements]
    calls, end = [], 0
    for start, written in values_in(text):
        before, value = text[end:start], read_json(written)
        if value is None:
            raise BadCall(INVALID)
        named, end = _NAME_BEFORE_ARGUMENTS.search(before[-200:]), start + len(written)
        if named and isinstance(value, dict) and named[0] != "json":
            calls.append(Call(next(filter(None, named.groups())), value))
        else:
            calls += _in_value(value, reads_texts=False)
    if BROKEN_JSON.search(text, end):
        raise BadCall(INVALID)
    if not calls and _SIGN_OF_A_CALL.search(text):
        raise BadCall(UNKNOWN_FORM)
    return calls


def _from_element(name: str, content: str, closing_tag: str) -> Call:
    if not closing_tag or _PARAMETER_ELEMENT.sub("", content).strip():
        raise BadCall(UNKNOWN_FORM)
    return Call(name, {key: Untyped(text) for key, text in _PARAMETER_ELEMENT.findall(content)})

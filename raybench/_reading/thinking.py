"""Telling a reasoning model's thinking from its answer."""

import re

_TAG = "think|thinking|reasoning"
#: gpt-oss has channels. A server that drops special tokens leaves only their names.
_START = re.compile(
    rf"<(?:{_TAG})>|\[THINK\]|<\|channel>|<\|channel\|>(?!final)|\Aanalysis(?=[A-Z])"
)
_END = re.compile(
    rf"</(?:{_TAG})>|\[/THINK\]|<channel\|>|<\|channel\|>final.*?<\|message\|>|assistantfinal"
)
#: The special tokens that must stay in a reply for its thinking to be found.
MARK = re.compile(rf"</?(?:{_TAG})>|\[/?THINK\]|<\|?channel\|?>|<\|(?:message|start|end)\|>")
_END_OF_TURN = re.compile(r"<\|(?:end|return)\|>\s*\Z")


def without_thinking(reply: str) -> str:
    """A chat template may open the thinking itself, so that the reply has only its end."""
    return _END_OF_TURN.sub("", _START.split(_END.split(reply)[-1])[0]).strip()


def has_thinking(reply: str) -> bool:
    return bool(_START.search(reply) or _END.search(reply))


def is_still_thinking(reply: str) -> bool:
    return bool(_START.search(_END.split(reply)[-1]))


def opened_thinking(prompt: str) -> str:
    """The tag with which a prompt ends, if that opens the model's thinking."""
    found = re.search(rf"(<(?:{_TAG})>|\[THINK\])\s*\Z", prompt[-40:])
    return found[1] if found else ""

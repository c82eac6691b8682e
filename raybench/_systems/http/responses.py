"""From an OpenAI-compatible server's response to a reply."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from raybench._errors import InputError
from raybench._reading.reader import CUT_SHORT, REFUSED, REJECTED
from raybench._reading.thinking import has_thinking
from raybench._systems.http.server import NoAnswer
from raybench._systems.llm.queries import Completion, up_to_separator
from raybench._tasks import UNSPACED_LETTER

FILTERED = re.compile(r"content_filter|content_policy_violation")
#: Below this, a count of tokens is more likely a server's placeholder than the size of its context.
_LEAST_CONTEXT = 32
#: Some servers give tokens as their vocabulary spells them.
_SPACES = str.maketrans("Ġ▁Ċ", "  \n")


def parsed(read: Callable[[Any], Completion], body: str, media_type: str) -> Completion:
    return read(json.loads(body))


def read_chat(response: Any) -> Completion:
    choice = _choice(response)
    fault = _fault(choice)
    # Gemini gives no message where its filter has stepped in.
    message = choice.get("message") or {} if fault else choice["message"]
    if refusal := message.get("refusal"):
        return Completion(_text(refusal), fault=REFUSED, **_details(response))
    text = _text(content := message.get("content"))
    if calls := message.get("tool_calls") or message.get("function_call"):
        text = _text(json.dumps({"tool_calls": calls}))
    usage = (response.get("usage") or {}).get("completion_tokens_details") or {}
    signs = [
        message.get("reasoning_content"),
        message.get("reasoning"),
        usage.get("reasoning_tokens"),
    ]
    signs += [has_thinking(text), not text.strip(), isinstance(content, list) and len(content) > 1]
    return Completion(text, fault=fault, has_thought=any(signs), **_details(response))


def read_completion(response: Any) -> Completion:
    whole = _text((choice := _choice(response))["text"])
    text = up_to_separator(whole)
    fault = _fault(choice) if text == whole.lstrip() else None
    return Completion(text, fault=fault, **_details(response))


def read_likelihood(prompt: str, answer: str, response: Any) -> Completion:
    """The sum over the answer's tokens, which are found in the echo by their text.

    `text_offset` is no help: vLLM's counts the start token, and SGLang's is always -1.
    """
    choice = _choice(response)
    scores = choice.get("logprobs") or {}
    tokens = [token.translate(_SPACES) for token in scores.get("tokens") or []]
    # llama.cpp accepts `echo`, and returns only the new token. Every answer would then score alike.
    if len(tokens) < 2:
        raise InputError(
            "the server returns no log-probabilities for the prompt, which `answer: likelihood` "
            "needs. Use `answer: text`."
        )
    if not (found := _answer_tokens(tokens, prompt, answer)):
        raise InputError(
            f"the tokens that the server returns do not spell the answer {answer!r}, so its "
            f"likelihood cannot be found: they end {tokens[-8:]}. Use `answer: text`."
        )
    if math.isnan(total := sum(scores["token_logprobs"][at] for at in found)):
        raise NoAnswer("a log-probability that is not a number")
    # OpenAI gives this for a token that is as good as impossible.
    return Completion(log_likelihood=max(total, -9999.0), **_details(response))


def unless_cut(reply: Completion, prompt: str) -> Completion:
    """Ollama drops what does not fit its context, and shows it only in its count of tokens."""
    count = reply.prompt_tokens or 0
    # No tokenizer needs fewer than these.
    least = min(len(prompt.split()), len(prompt) / 5) + len(UNSPACED_LETTER.findall(prompt)) / 4
    is_full = (
        "fp_ollama" in (reply.source or "")
        and count >= 2047
        and 1 in (count.bit_count(), (count + 1).bit_count())
    )
    if not is_full and not _LEAST_CONTEXT <= count < least:
        return reply
    cause = (
        f"it cut a prompt of {len(prompt):,} characters short, and read only {count:,} tokens. "
        "Give it a longer context, in Ollama with OLLAMA_CONTEXT_LENGTH or `num_ctx`"
    )
    return replace(reply, text=cause, fault=REJECTED)


def _answer_tokens(tokens: list[str], prompt: str, answer: str) -> range | None:
    """The last token is the one that was generated, unless the server leaves an end token out."""
    wanted, before = _squeezed(answer), _squeezed(prompt)[-8:]
    for end in len(tokens) - 1, len(tokens):
        for start in range(end - 1, max(end - 4 * len(answer) - 2, 0), -1):
            if _squeezed("".join(tokens[start:end])) == wanted:
                # A space, or the first bytes of a letter, may be a token with no text.
                while start > 1 and not tokens[start - 1].strip(" "):
                    start -= 1
                return range(start, end)
    # Tokens that hold parts of a letter do not spell it, so go by the prompt's end.
    if not answer.isascii() and before not in wanted:
        for start in range(len(tokens) - 2, 0, -1):
            preceding = _squeezed("".join(tokens[max(start - 16, 0) : start]))
            if preceding.endswith(before) and tokens[start - 1].strip(" "):
                return range(start, len(tokens) - 1)
    return None


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _choice(response: Any) -> Any:
    """A provider that fails after its gateway has sent the status 200 says so in the body."""
    if error := response.get("error"):
        raise NoAnswer(f"200 with the error {error}")
    choice = response["choices"][0]
    if (reason := choice.get("finish_reason")) in ("error", "abort") or choice.get("error"):
        raise NoAnswer(f"200 with the finish_reason {reason} {choice.get('error') or ''}")
    return choice


def _fault(choice: Any) -> str | None:
    reason = choice.get("finish_reason") or ""
    return REFUSED if FILTERED.match(reason) else CUT_SHORT if reason == "length" else None


def _text(content: Any) -> str:
    """Content may be a list of parts, of which only those of the type `text` are the answer."""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type", "text") == "text")
    if not isinstance(content, str | None):
        raise NoAnswer(f"content that is no text: {content!r}")
    # JSON can hold half of a surrogate pair, which Arrow cannot.
    return (content or "").encode(errors="replace").decode()


def _details(response: Any) -> dict[str, Any]:
    usage = response.get("usage") or {}
    prompt, reply = (usage.get(name) for name in ("prompt_tokens", "completion_tokens"))
    names = (response.get(name) for name in ("model", "system_fingerprint"))
    return {
        "prompt_tokens": prompt if isinstance(prompt, int) else None,
        "reply_tokens": reply if isinstance(reply, int) else None,
        "source": " ".join(str(name) for name in names if name) or None,
    }

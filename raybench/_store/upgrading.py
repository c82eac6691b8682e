"""Reading the answers that stores hold from before the answer log."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from raybench._reading.reader import CUT_SHORT
from raybench._reading.thinking import has_thinking
from raybench._store.answer_log import Reply
from raybench._store.attempts import Attempt
from raybench._store.files import Files


def earlier_replies(files: Files, log: str) -> dict[str, Reply]:
    """A language model's, from a file for each request or batch, under the same keys."""
    paths = [f"replies/{log}/{name}" for name in sorted(files.sizes(f"replies/{log}"))]
    with ThreadPoolExecutor(32) as pool:
        found = list(filter(None, pool.map(files.read_json, paths)))
    replies = {key: _checked(reply) for file in found for key, reply in file.items()}
    return {key: reply for key, reply in replies.items() if reply}


def earlier_parts(files: Files, fit: Attempt, prediction: str) -> Iterator[pa.Table]:
    """A function's answers to the first examples of a prediction that it did not finish."""
    folder = f"{fit.path}/answers/{prediction}"
    for name in sorted(files.sizes(folder)):
        try:
            yield files.read_table(f"{folder}/{name}")
        except ValueError:
            return


def _checked(reply: Reply) -> Reply | None:
    """Those files also hold a server's failures, as empty texts, and content that is no text."""
    if isinstance(text := reply["text"], list):
        parts = (part.get("text") for part in text if isinstance(part, dict))
        text = "".join(part for part in parts if isinstance(part, str))
    if not isinstance(text, str):
        return None
    # A reasoning model then had no room to think.
    if reply["fault"] == CUT_SHORT and (not text.strip() or has_thinking(text)):
        return None
    is_answer = text or reply["fault"] or reply["log_likelihood"] is not None
    return reply | {"text": text} if is_answer else None

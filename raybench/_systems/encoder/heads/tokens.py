"""The two ways to fit a text into a model: cut it short, or read it in overlapping windows."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from raybench._errors import InputError
from raybench._systems.encoder.heads.base import Codec, Encoded


def tokenize(codec: Codec, *texts: Sequence[Any], **options: Any) -> list[Any]:
    """One whole `tokenizers.Encoding` for each text or pair. It knows where each token was."""
    if not codec.tokenizer.is_fast:
        raise InputError(
            f"{type(codec.tokenizer).__name__} cannot say where in the text each token lies, "
            "which this task needs. Choose a model that has a tokenizer.json."
        )
    return list(codec.tokenizer(*texts, verbose=False, **options).encodings)


def truncate(codec: Codec, texts: list[list[str]], targets: Sequence[Any]) -> Iterator[Encoded]:
    """One feature for each text or pair, cut to `max_length`."""
    tokenizer = partial(codec.tokenizer, return_token_type_ids=True, verbose=False)
    whole = tokenizer(*texts)
    for index, target in enumerate(targets):
        tokens, kept, at = len(whole["input_ids"][index]), whole, index
        if too_long := tokens > codec.max_length:
            again = ([column[index]] for column in texts)
            kept, at = tokenizer(*again, truncation=True, max_length=codec.max_length), 0
        feature = {name: kept[name][at] for name in ("input_ids", "token_type_ids")}
        if not tokens:
            # GPT-2's tokenizer adds no special token, and no model can read zero tokens.
            feature = {"input_ids": [codec.tokenizer.eos_token_id], "token_type_ids": [0]}
        yield Encoded([feature | {"target": target}], tokens, truncated=too_long)


def windows(length: int, room: int) -> list[range]:
    """Ranges of at most `room` that cover `length`, each sharing a third with the next."""
    overlap = room // 3
    starts = range(0, max(length - overlap, 1), room - overlap)
    return [range(start, min(start + room, length)) for start in starts]


def centres(spans: list[range]) -> list[range]:
    """Give each position to one window: the one that shows more of its surroundings."""
    cuts = [(left.stop + right.start) // 2 for left, right in pairwise(spans)]
    return [range(start, stop) for start, stop in pairwise([0, *cuts, spans[-1].stop])]


def around(body: list[int], window: range, others: list[int]) -> list[int]:
    """The positions that one window shows: its part of the body, amid all the other tokens."""
    return sorted([*others, *body[window.start : window.stop]])


def select(fields: Mapping[str, list[int]], positions: list[int]) -> dict[str, list[int]]:
    """One window's part of each field that has a value for every token."""
    return {name: [values[at] for at in positions] for name, values in fields.items()}

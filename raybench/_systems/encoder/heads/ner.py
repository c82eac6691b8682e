"""A tag for each word, read from the word's first piece."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.compute as pc

from raybench._errors import InputError
from raybench._systems.encoder.heads.base import INTEGERS, Codec, Encoded, Head, Outputs
from raybench._systems.encoder.heads.labels import by_label
from raybench._systems.encoder.heads.tags import match_tags
from raybench._systems.encoder.heads.tokens import around, centres, select, tokenize, windows
from raybench._tasks import Example, roles, types_of
from raybench._training.features import IGNORED, Feature

NO_WORD = -1


class TokenHead(Head):
    name = "token"
    truncates = False
    picks_a_label = True
    feature_types: ClassVar = {"target": INTEGERS, "word": INTEGERS}

    def new_labels(self, seen: Sequence[str]) -> tuple[str, ...]:
        if not (types := types_of(seen)):
            raise InputError(
                "the training rows have no entity. Check `columns.tags`, or raise `limit.train`."
            )
        return ("O", *(prefix + name for name in types for prefix in ("B-", "I-")))

    def match_labels(
        self, outputs: Sequence[str], seen: Sequence[str], mapping: Mapping[str, str]
    ) -> tuple[str, ...]:
        return match_tags(outputs, seen, mapping)

    def encode(self, examples: list[Example], codec: Codec) -> Iterator[Encoded]:
        ids = {label: index for index, label in enumerate(codec.labels)}
        sentences = [example["tokens"] for example in examples]
        encodings = tokenize(codec, sentences, is_split_into_words=True)
        for example, encoding in zip(examples, encodings, strict=True):
            targets = dict(enumerate(ids.get(tag, IGNORED) for tag in example.get("tags", ())))
            yield Encoded(list(_windows(encoding, targets, codec.max_length)), len(encoding))

    def decode(self, inputs: pa.Table, outputs: Outputs, codec: Codec) -> dict[str, Any]:
        tags = []
        for length, sentence in zip(pc.list_value_length(inputs["tokens"]), outputs, strict=True):
            by_word: dict[int, str] = {}
            for feature, output in sentence:
                logits, labels = by_label(output, codec.labels)
                best = (labels[at] for at in logits.argmax(axis=1))
                by_word.update(zip(feature["word"], best, strict=True))
            tags.append(_for_every_word(by_word, length.as_py()))
        return {"prediction": pa.array(tags, roles.ARROW_TYPES["tags"])}


def _for_every_word(by_word: dict[int, str], length: int) -> list[str]:
    """Tokenizers drop some words whole, such as a zero-width space, but each needs a tag.

    Such a word is O, unless the model continues an entity across it.
    """
    tags = [by_word.get(word, "O") for word in range(length)]
    for before, after in pairwise(sorted(by_word.keys() - {NO_WORD})):
        if tags[after] == f"I-{tags[before][2:]}":
            tags[before + 1 : after] = [tags[after]] * (after - before - 1)
    return tags


def _windows(encoding: Any, targets: dict[int, int], max_length: int) -> Iterator[Feature]:
    """Windows over a sentence, in which each word is tagged exactly once."""
    word_at = encoding.word_ids
    fields = {"input_ids": encoding.ids, "token_type_ids": encoding.type_ids}
    body = [at for at, word in enumerate(word_at) if word is not None]
    special = [at for at, word in enumerate(word_at) if word is None]
    first_pieces = {word_at[at]: at for at in reversed(body)}
    spans = windows(len(body), max_length - len(special))
    for window, centre in zip(spans, centres(spans), strict=True):
        positions = around(body, window, special)
        tagged = {at for at in body[centre.start : centre.stop] if first_pieces[word_at[at]] == at}
        # An empty sentence keeps its one window, so that it still gets its empty prediction.
        if tagged or not body:
            words = [word_at[at] if at in tagged else NO_WORD for at in positions]
            target = [targets.get(word, IGNORED) for word in words]
            yield select(fields, positions) | {"word": words, "target": target}

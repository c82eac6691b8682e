"""Loading a model's tokenizer, and tokenising examples into a file of features."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from raybench._errors import InputError
from raybench._systems.encoder.heads.base import INTEGERS, Codec, Head
from raybench._systems.pretrained.architectures import architecture, tokenizer_options
from raybench._systems.pretrained.facts import HeadName
from raybench._systems.pretrained.loading import load_config, load_tokenizer
from raybench._systems.pretrained.soundness import NO_VOCABULARY, check_tokens
from raybench._training.features import Features
from raybench._training.recipe import Settings

_CHUNK = 1024
_COMMON_TYPES = {
    "example": pa.int64(),
    "tokens": pa.int32(),
    "truncated": pa.bool_(),
    "input_ids": INTEGERS,
    "token_type_ids": pa.list_(pa.int8()),
}


def load_codec(folder: Path, head: HeadName, labels: tuple[str, ...], settings: Settings) -> Codec:
    """The tokenizer, with `max_length` lowered to what the model has positions for."""
    config, tokenizer = load_config(folder), load_tokenizer(folder, **tokenizer_options(head))
    if not tokenizer.get_vocab().keys() - {*tokenizer.all_special_tokens, "▁"}:
        raise InputError(NO_VOCABULARY)
    quirks = architecture(config.model_type)
    max_length = settings.max_length
    # T5 and XLNet have relative positions, and no limit.
    if (positions := getattr(config, "max_position_embeddings", -1)) > 0:
        max_length = min(max_length, positions - quirks.first_position)
    summaries = settings.max_summary_length, quirks.summary_prefix
    return Codec(tokenizer, max_length, labels, *summaries, getattr(config, "vocab_size", None))


def write_features(path: Path, parts: Iterable[pa.Table], head: Head, codec: Codec) -> Features:
    schema = pa.schema({**_COMMON_TYPES, **head.feature_types})
    done = 0
    with pa.ipc.new_file(str(path), schema) as writer:
        for batch in (batch for part in parts for batch in part.to_batches(_CHUNK)):
            rows = [
                feature | {"example": index, "tokens": text.tokens, "truncated": text.truncated}
                for index, text in enumerate(head.encode(batch.to_pylist(), codec), done)
                for feature in text.features
            ]
            writer.write(features := pa.RecordBatch.from_pylist(rows, schema))
            highest = pc.max(features["input_ids"].flatten()).as_py()
            check_tokens(highest or 0, codec.tokenizer, codec.embeddings)
            done += len(batch)
    return Features(path)

"""Tokenising examples into a file of features."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from raybench._systems.head.by_task.base import INTEGERS, Codec, Head
from raybench._training.features import Features

_CHUNK = 1024
_COMMON_TYPES = {
    "example": pa.int64(),
    "tokens": pa.int32(),
    "truncated": pa.bool_(),
    "input_ids": INTEGERS,
    "token_type_ids": pa.list_(pa.int8()),
}


def write_features(path: Path, parts: Iterable[pa.Table], head: Head, codec: Codec) -> Features:
    schema = pa.schema({**_COMMON_TYPES, **head.feature_types})
    done = 0
    with pa.ipc.new_file(str(path), schema) as writer:
        for batch in (batch for part in parts for batch in part.to_batches(_CHUNK)):
            rows = [
                feature | {"example": index, "tokens": one.tokens, "truncated": one.truncated}
                for index, one in enumerate(head.encode(batch.to_pylist(), codec), done)
                for feature in one.features
            ]
            writer.write(pa.RecordBatch.from_pylist(rows, schema))
            done += len(batch)
    return Features(path)

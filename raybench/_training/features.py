"""Tokenised examples, in a memory-mapped file, so that a large corpus is never Python objects."""

import hashlib
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

#: One input of a model: `input_ids`, `token_type_ids`, `target`, and what its head needs to decode
#: the output. A long example may become several.
Feature = dict[str, Any]
#: A target that the loss leaves out.
IGNORED = -100


def joined(features: list[Feature], name: str) -> np.ndarray:
    """A field that has a number for each token, end to end over some features."""
    return np.fromiter(chain.from_iterable(feature[name] for feature in features), np.int64)


class Features:
    """The model's inputs for one shard, in the order of its examples."""

    def __init__(self, path: Path) -> None:
        self._path = path
        table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
        chunks = table.to_batches()
        self._chunks = [
            dict(zip(table.column_names, chunk.columns, strict=True)) for chunk in chunks
        ]
        self._starts = np.cumsum([0, *map(len, chunks)])
        #: For each feature, its number of tokens and the index of its example.
        self.lengths: np.ndarray = pc.list_value_length(table["input_ids"]).to_numpy()
        self.examples: np.ndarray = table["example"].to_numpy()
        self._table = table
        first = np.diff(self.examples, prepend=-1) > 0
        #: The length of all examples before truncation, and the share that it cut short.
        self.tokens = int(table["tokens"].to_numpy()[first].sum())
        self.truncated_share = float(table["truncated"].to_numpy()[first].mean())

    def __reduce__(self) -> tuple[Any, ...]:
        return Features, (self._path,)

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def token_ids(self) -> np.ndarray:
        """Of all the features, end to end."""
        return np.asarray(pc.list_flatten(self._table["input_ids"]))

    def digests(self) -> list[bytes]:
        """Two features have the same one if they give the model the same inputs."""
        found = []
        for chunk in self._chunks:
            for ids, types in zip(chunk["input_ids"], chunk["token_type_ids"], strict=True):
                inputs = b"".join(
                    field.values.to_numpy().tobytes() for field in (ids, types) if field.is_valid
                )
                found.append(hashlib.blake2b(inputs, digest_size=16).digest())
        return found

    def windows(self, example: int) -> range:
        """The indices of one example's features. Only a long text has several."""
        return range(*np.searchsorted(self.examples, [example, example + 1]))

    def __getitem__(self, index: int) -> Feature:
        chunk = np.searchsorted(self._starts, index, side="right") - 1
        row = int(index - self._starts[chunk])
        return {name: _to_python(column[row]) for name, column in self._chunks[chunk].items()}


def _to_python(value: pa.Scalar) -> Any:
    # NumPy makes a list of numbers twice as fast as Arrow does, but has no nulls.
    items = value.values if isinstance(value, pa.ListScalar) else None
    if isinstance(items, pa.NumericArray) and not items.null_count:
        return items.to_numpy().tolist()
    return value.as_py()

"""One output for each class."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from raybench._errors import InputError
from raybench._systems.head.by_task import labels
from raybench._systems.head.by_task.base import Codec, Encoded, Head, Outputs
from raybench._systems.head.by_task.tokens import (
    inputs_of,
    truncate,
)
from raybench._tasks.base import Example
from raybench._training.features import IGNORED


class ClassHead(Head):
    name = "class"
    feature_types: ClassVar = {"target": pa.int32()}

    def new_labels(self, seen: Sequence[str]) -> tuple[str, ...]:
        if len(seen) < 2:
            raise InputError(
                f"the training rows have only the label {seen[0]!r}. "
                "Check `columns.label`, or raise `limit.train`."
            )
        return tuple(seen)

    def match_labels(
        self, outputs: Sequence[str], seen: Sequence[str], mapping: Mapping[str, str]
    ) -> tuple[str, ...]:
        if len(outputs) < 2:
            raise InputError("it has a single output. Use it with `task: regression`.")
        return labels.match_classes(outputs, seen, mapping)

    def encode(self, examples: list[Example], codec: Codec) -> Iterator[Encoded]:
        ids = {label: index for index, label in enumerate(codec.labels)}
        targets = [ids.get(example.get("label", ""), IGNORED) for example in examples]
        return truncate(codec, inputs_of(examples), targets)

    def decode(self, inputs: pa.Table, outputs: Outputs, codec: Codec) -> dict[str, Any]:
        logits = np.stack([output for [(_, output)] in outputs])
        return {
            "prediction": pa.array(codec.labels).take(logits.argmax(axis=1)),
            "confidence": 1 / np.exp(logits - logits.max(axis=1, keepdims=True)).sum(axis=1),
        }

"""One output for each label, which applies if its probability is over a half."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from raybench._errors import InputError
from raybench._systems.head.by_task import labels
from raybench._systems.head.by_task.base import Codec, Encoded, Head, Outputs
from raybench._systems.head.by_task.tokens import inputs_of, truncate
from raybench._tasks.base import Example
from raybench._tasks.roles import ARROW_TYPES


class MultilabelHead(Head):
    name = "multilabel"
    feature_types: ClassVar = {"target": pa.list_(pa.int8())}

    def new_labels(self, seen: Sequence[str]) -> tuple[str, ...]:
        if not seen:
            raise InputError(
                "the training rows have no label. Check `columns.label`, or raise `limit.train`."
            )
        return tuple(seen)

    def match_labels(
        self, outputs: Sequence[str], seen: Sequence[str], mapping: Mapping[str, str]
    ) -> tuple[str, ...]:
        return labels.match_classes(outputs, seen, mapping)

    def encode(self, examples: list[Example], codec: Codec) -> Iterator[Encoded]:
        golds = (example.get("label", ()) for example in examples)
        targets = [[int(label in gold) for label in codec.labels] for gold in golds]
        return truncate(codec, inputs_of(examples), targets)

    def decode(self, inputs: pa.Table, outputs: Outputs, codec: Codec) -> dict[str, Any]:
        logits = np.stack([output for [(_, output)] in outputs])
        answers = [sorted(set(compress(codec.labels, row > 0))) for row in logits]
        return {
            "prediction": pa.array(answers, ARROW_TYPES["labels"]),
            # The probability of the yes-or-no decision that the model is least sure of.
            "confidence": 1 / (1 + np.exp(-np.abs(logits).min(axis=1))),
        }

"""The heads that give one answer for a whole text or pair: a class, some labels, or a number."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from raybench._errors import InputError
from raybench._systems.encoder.heads.base import Codec, Encoded, Head, Outputs
from raybench._systems.encoder.heads.labels import by_label, match_classes, match_sigmoid
from raybench._systems.encoder.heads.tokens import truncate
from raybench._tasks import Example
from raybench._tasks.roles import ARROW_TYPES
from raybench._training.features import IGNORED


class _WholeTextHead(Head):
    @abstractmethod
    def target(self, label: Any, outputs: Mapping[str, int]) -> Any:
        """What training aims at. `outputs` has the index of each label's output."""

    @abstractmethod
    def answers(self, logits: np.ndarray, labels: Sequence[str]) -> dict[str, Any]: ...

    def encode(self, examples: list[Example], codec: Codec) -> Iterator[Encoded]:
        outputs = {label: index for index, label in enumerate(codec.labels)}
        roles = [role for role in ("text", "text_pair") if role in examples[0]]
        texts = [[example[role] for example in examples] for role in roles]
        targets = [self.target(example.get("label"), outputs) for example in examples]
        return truncate(codec, texts, targets)

    def decode(self, inputs: pa.Table, outputs: Outputs, codec: Codec) -> dict[str, Any]:
        return self.answers(np.stack([output for [(_, output)] in outputs]), codec.labels)


class ClassHead(_WholeTextHead):
    name = "class"
    picks_a_label = True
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
        if len(outputs) == 1:
            return match_sigmoid(outputs[0], seen, mapping)
        return match_classes(outputs, seen, mapping)

    def target(self, label: Any, outputs: Mapping[str, int]) -> int:
        return outputs.get(label, IGNORED)

    def answers(self, logits: np.ndarray, labels: Sequence[str]) -> dict[str, Any]:
        logits, labels = by_label(logits, labels)
        confidence = 1 / np.exp(logits - logits.max(axis=1, keepdims=True)).sum(axis=1)
        return {"prediction": pa.array(labels).take(logits.argmax(1)), "confidence": confidence}


class MultilabelHead(_WholeTextHead):
    """A label applies if its probability is over a half."""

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
        return match_classes(outputs, seen, mapping)

    def target(self, label: Any, outputs: Mapping[str, int]) -> list[int]:
        return [int(name in (label or ())) for name in outputs]

    def answers(self, logits: np.ndarray, labels: Sequence[str]) -> dict[str, Any]:
        answers = [sorted(set(compress(labels, row > 0))) for row in logits]
        # The probability of the yes-or-no decision that the model is least sure of.
        confidence = 1 / (1 + np.exp(-np.abs(logits).min(axis=1)))
        return {"prediction": pa.array(answers, ARROW_TYPES["labels"]), "confidence": confidence}


class ValueHead(_WholeTextHead):
    name = "value"
    feature_types: ClassVar = {"target": pa.float32()}

    def new_labels(self, seen: Sequence[str]) -> tuple[str, ...]:
        return ("value",)

    def match_labels(
        self, outputs: Sequence[str], seen: Sequence[str], mapping: Mapping[str, str]
    ) -> tuple[str, ...]:
        if len(outputs) != 1:
            raise InputError(
                f"it has {len(outputs)} outputs, and regression needs one. "
                "Use it with `task: classification`."
            )
        return self.new_labels(seen)

    def target(self, label: Any, outputs: Mapping[str, int]) -> Any:
        return label

    def answers(self, logits: np.ndarray, labels: Sequence[str]) -> dict[str, Any]:
        return {"prediction": logits[:, 0].tolist()}

"""One output, which is the predicted number."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import pyarrow as pa

from raybench._errors import InputError
from raybench._systems.head.by_task.base import Codec, Encoded, Head, Outputs
from raybench._systems.head.by_task.tokens import (
    inputs_of,
    truncate,
)
from raybench._tasks.base import Example


class ValueHead(Head):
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

    def encode(self, examples: list[Example], codec: Codec) -> Iterator[Encoded]:
        return truncate(codec, inputs_of(examples), [example.get("label") for example in examples])

    def decode(self, inputs: pa.Table, outputs: Outputs, codec: Codec) -> dict[str, Any]:
        return {"prediction": [output.item() for [(_, output)] in outputs]}

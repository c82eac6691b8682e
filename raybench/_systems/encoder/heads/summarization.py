"""A decoder that writes the summary."""

from collections.abc import Iterator
from typing import Any, ClassVar

import pyarrow as pa

from raybench._systems.encoder.heads.base import INTEGERS, Codec, Encoded, Head, Outputs
from raybench._systems.encoder.heads.tokens import truncate
from raybench._tasks import Example
from raybench._training.features import IGNORED

#: Stated in full, because each model brings defaults of its own.
DECODING = {
    "do_sample": False,
    "no_repeat_ngram_size": 3,
    "length_penalty": 1.0,
    "repetition_penalty": 1.0,
    "min_length": 0,
    "early_stopping": False,
}


class Seq2SeqHead(Head):
    name = "seq2seq"
    feature_types: ClassVar = {"target": INTEGERS}

    def encode(self, examples: list[Example], codec: Codec) -> Iterator[Encoded]:
        summaries = codec.tokenizer(
            text_target=[example.get("summary", [""])[0] for example in examples],
            truncation=True,
            max_length=codec.max_summary_length,
        )
        texts = [codec.summary_prefix + example["text"] for example in examples]
        return truncate(codec, [texts], summaries["input_ids"])

    def decode(self, inputs: pa.Table, outputs: Outputs, codec: Codec) -> dict[str, Any]:
        summaries = [
            codec.tokenizer.decode(ids[ids != IGNORED].tolist(), skip_special_tokens=True).strip()
            for [(_, ids)] in outputs
        ]
        return {"prediction": summaries}

"""The head for each task that a transformer can be fine-tuned on."""

from raybench._systems.encoder.heads.base import Codec, Head
from raybench._systems.encoder.heads.ner import TokenHead
from raybench._systems.encoder.heads.qa import SpanHead
from raybench._systems.encoder.heads.summarization import Seq2SeqHead
from raybench._systems.encoder.heads.whole_text import ClassHead, MultilabelHead, ValueHead

#: By the task's name.
HEADS: dict[str, Head] = {
    "classification": ClassHead(),
    "multilabel": MultilabelHead(),
    "regression": ValueHead(),
    "ner": TokenHead(),
    "qa": SpanHead(),
    "summarization": Seq2SeqHead(),
}

"""The head for each task that a transformer can be fine-tuned on."""

from raybench._systems.head.by_task.base import Codec, Head
from raybench._systems.head.by_task.classification import ClassHead
from raybench._systems.head.by_task.multilabel import MultilabelHead
from raybench._systems.head.by_task.ner import TokenHead
from raybench._systems.head.by_task.qa import SpanHead
from raybench._systems.head.by_task.regression import ValueHead
from raybench._systems.head.by_task.summarization import Seq2SeqHead

__all__ = ["HEADS", "Codec", "Head"]

#: By the task's name.
HEADS: dict[str, Head] = {
    "classification": ClassHead(),
    "multilabel": MultilabelHead(),
    "regression": ValueHead(),
    "ner": TokenHead(),
    "qa": SpanHead(),
    "summarization": Seq2SeqHead(),
}
